"""Saved seed sets and their expansion: clusters, confidence, changes and concepts."""

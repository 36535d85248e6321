"""Measurements of quality on the user's own corpus."""

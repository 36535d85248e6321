"""Dagster assets and checks, one module a group. They connect stages and hold no logic."""

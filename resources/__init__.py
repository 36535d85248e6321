"""Dagster resources: the open project, its build lock and its executor."""

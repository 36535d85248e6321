"""Readers of outside data, one module a source, and the ingest step that splits their rows into years."""

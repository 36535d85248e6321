"""The ingested years seen as one corpus: positions, lookups, filters and families."""

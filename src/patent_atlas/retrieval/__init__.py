"""The search index, the rankers, and the reasons for a hit."""

"""The local explorer page."""

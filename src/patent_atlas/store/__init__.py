"""Table schemas, manifests, atomic publishing, and the rule that decides what is built and what is reused."""

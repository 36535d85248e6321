"""Text vectors, graph triplets, TransE and fold-in."""

"""Benchmarks: each module's `run(data, work)` measures one row of the figures page beside its peers."""

"""Partitions, jobs, automation, the definitions factory and the in-process launcher."""

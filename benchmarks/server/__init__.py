"""Benchmarks of the running server. docs/performance.md gives the method and the figures."""

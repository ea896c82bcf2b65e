"""Benchmarks of the running server. docs/figures.md gives the method and the figures."""

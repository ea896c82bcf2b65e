"""Plays people and CI against the sandbox, for tests, the demo and benchmarks."""

"""Decides from a job's definition which backends it builds or tests."""

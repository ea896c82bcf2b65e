"""Reads a commit's CI: its runs, its jobs and the logs of those that failed."""

"""Reads GitHub Actions files as GitHub does: what starts, which jobs run, and what they do. Nothing is ever run."""

"""Adds and removes labels, and knows which ones start CI or lift a gate."""

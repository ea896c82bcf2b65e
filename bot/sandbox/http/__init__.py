"""Serving the API: routing, authentication, limits and injected faults."""

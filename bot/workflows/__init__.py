"""Reads GitHub Actions files as GitHub does: what starts, which jobs run, and what they do. Nothing is ever run.

Readers of different repositories run in threads at the same time. So a module's cache needs a lock, and may hold only
what a pure function made of its key. `cached_property` comes from propcache, because in Python 3.11 the standard one
makes all objects of a class share one lock, which a reader would hold while it waits for a file.
"""

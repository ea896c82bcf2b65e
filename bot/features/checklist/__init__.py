"""Gathers the proof of each checklist item, and starts the runs that `verify` asks for."""

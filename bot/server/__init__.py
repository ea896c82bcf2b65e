"""The process: its routes, its webhook handlers and its workers."""

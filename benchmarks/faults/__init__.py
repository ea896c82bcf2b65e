"""The fault run: the same events with and without faults must end alike. See docs/figures.md."""

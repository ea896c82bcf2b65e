"""The table of verbs, and how a typed line becomes a command."""

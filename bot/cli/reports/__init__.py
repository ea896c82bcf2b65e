"""What `explain` and `replay` print: terminal text, JSON and HTML."""

"""Results as Markdown, terminal text and HTML."""

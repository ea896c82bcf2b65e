"""The check's verdict, and the Markdown of the comment and the check."""

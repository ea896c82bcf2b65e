"""Writes a pull request's result to GitHub: the comment, the labels and the check."""

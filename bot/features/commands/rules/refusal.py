"""Saying no to a command."""


class Refusal(Exception):
    """The message is one short line of Markdown: the cause, and what to type instead."""

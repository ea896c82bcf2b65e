"""Saying no to a command."""


class Refusal(Exception):
    """The message is one short line of Markdown: the cause, and what to type instead."""


class NotUnderstood(Refusal):
    """The words may be prose, so the reply can offer the line that they probably meant."""


class UnknownVerb(NotUnderstood):
    """The first word is no verb."""

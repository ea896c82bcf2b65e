"""Errors whose message is meant for a person."""


class UserError(Exception):
    """Bad input. The command line prints the message as one line, without a traceback."""

"""Checks an installation of the bot, and says how to fix each fault. It changes nothing."""

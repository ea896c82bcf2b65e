"""The only code that calls GitHub."""

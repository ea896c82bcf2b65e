"""What a merge needs, what its commit says, and what the bot tells people."""

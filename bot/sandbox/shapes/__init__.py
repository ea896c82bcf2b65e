"""The JSON that GitHub gives for each thing. REST replies and webhooks share it."""

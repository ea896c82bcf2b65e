"""What a CI job is for, why it failed, and whose failure that is."""

"""What a worker runs: one job for each kind of stored work."""

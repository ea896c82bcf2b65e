"""Takes due work from the queue and runs its job."""

"""Which labels a pull request should have."""

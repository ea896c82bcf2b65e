"""Commands typed in pull request comments."""

"""Adoption: propose a config from a repository's files, and check one against them."""

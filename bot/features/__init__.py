"""One folder for each concept. Its modules read and write; those in its `rules/` only decide."""

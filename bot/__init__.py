"""backendbot: which hardware backends a pull request affects, and proof that each still works."""

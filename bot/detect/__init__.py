"""Pure detection: a diff in, affected backends and their evidence out."""

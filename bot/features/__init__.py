"""Pure decisions, one module or folder a feature."""

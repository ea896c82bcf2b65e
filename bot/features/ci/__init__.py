"""Why each CI job failed, and whose failure it is."""

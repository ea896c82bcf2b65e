"""Git objects and refs, read and written in process."""

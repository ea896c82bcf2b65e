"""Tables, migrations and the queue of pending work."""

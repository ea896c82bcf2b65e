"""Commands in comments. Each comment, ticked box and pressed button takes effect once and is answered once."""

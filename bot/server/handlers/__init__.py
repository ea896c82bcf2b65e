"""Event -> stored work. A handler calls nobody: it notes what needs another look, and what cannot be read again.

Every note is safe to store twice, so a redelivery needs no special treatment.
"""

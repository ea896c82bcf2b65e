"""Judges each checklist item on the evidence for one commit. When in doubt, an item stays open and says why."""

"""Turns webhook events into stored work.

A handler stores what to reconcile, and any facts that cannot be read from GitHub later. Storing either twice is
harmless, so a redelivery needs no special treatment.
"""

"""Costly work on outside text runs in child processes, so that the server keeps answering.

Threads would not do: they share the interpreter's lock with the event loop, and nothing can limit their time or memory.
"""

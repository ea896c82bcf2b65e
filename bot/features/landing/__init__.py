"""Merge, revert, rebase and cherry-pick. A command stores a request, and the branch's job carries it out."""

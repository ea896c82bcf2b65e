"""The stages of a reconcile: each gathers from GitHub and the store, then calls a pure decision."""

"""GitHub's ${{ expressions }}, with one more kind of value: unknown."""

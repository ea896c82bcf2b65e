"""The sandbox's side of landing: merges, branch protection, the merge queue, stacks, and pushes by real git."""

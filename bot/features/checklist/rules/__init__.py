"""Which items a change gets, and what counts as proof. When in doubt, an item stays open and says why."""

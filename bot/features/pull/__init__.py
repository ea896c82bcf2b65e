"""One pull request as every feature sees it: the visit, the default branch, the diff and replies."""

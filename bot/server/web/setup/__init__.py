"""Set-up mode: `serve` with no credentials shows one page that creates the App, then starts it."""

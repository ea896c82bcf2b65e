"""The HTTP routes: webhook, health, metrics and set-up."""

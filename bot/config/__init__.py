"""The repository config file, and readers for the files of other bots."""

"""Works out which commands a job's steps would run, by reading them. Nothing is ever run."""

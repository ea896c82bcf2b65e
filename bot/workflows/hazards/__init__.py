"""Says whether a job may publish, deploy or notify, which the bot must never set off unasked."""

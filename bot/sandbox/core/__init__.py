"""What GitHub does when somebody acts. The REST routes and the driver both act through these."""

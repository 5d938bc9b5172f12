"""Re-ranking a team's own candidates: one request at a time in a service, or a whole table at once."""

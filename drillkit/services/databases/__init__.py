"""Stand-ins for databases. What counts is each row that a trial changed."""

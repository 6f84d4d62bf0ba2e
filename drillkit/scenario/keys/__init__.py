"""The keys under each section of a scenario."""

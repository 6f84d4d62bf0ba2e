"""What the runs with no kill agree on, what varies between them, and what they leave untested."""

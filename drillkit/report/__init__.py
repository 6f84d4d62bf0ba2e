"""Shows results to people: in the terminal, and as HTML."""

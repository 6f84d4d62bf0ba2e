"""Changes one thing at a time in recorded passing trials, to find what the judge lets through."""

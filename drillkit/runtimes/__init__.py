"""Where a life runs."""

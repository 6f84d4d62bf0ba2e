"""The target's writes to files and to SQLite: who makes them, and the points before them."""

"""From files as people type them to plain values."""

"""Chooses the paths that a drill explores. All of it is pure."""

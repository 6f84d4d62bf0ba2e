"""Scenario files: their schema, and loading them with messages that name the line."""

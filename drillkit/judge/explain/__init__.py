"""Turns damage into findings: what broke, where, why, and how to fix it."""

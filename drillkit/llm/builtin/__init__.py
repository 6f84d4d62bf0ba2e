"""Answers that need no real model: made up to fit the question, or taken from a script."""

"""Turns a history into values that are the same in every faithful run."""

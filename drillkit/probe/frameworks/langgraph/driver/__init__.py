"""The program that runs a target's `graph:`. It runs in the target's interpreter."""

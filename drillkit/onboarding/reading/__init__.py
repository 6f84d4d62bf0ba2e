"""What can be told of a project from its files and names, with no run."""

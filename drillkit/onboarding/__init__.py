"""A first scenario for a project, and a look at what this machine lacks."""

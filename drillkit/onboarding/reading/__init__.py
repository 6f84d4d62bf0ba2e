"""What can be told of a project from its files, its names and its runs. Nothing here drafts."""

class SetupError(Exception):
    """The drill cannot run as asked. The message is for the user, and the exit status is 2."""

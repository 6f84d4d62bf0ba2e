"""The steps of a drill: which runs each of them asks for."""

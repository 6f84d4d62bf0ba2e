"""Whose each container, network and temporary folder is, and clearing away those of the dead."""

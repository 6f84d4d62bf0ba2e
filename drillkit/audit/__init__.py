"""From the histories of studies to remarks on the design of a state. All of it is pure."""

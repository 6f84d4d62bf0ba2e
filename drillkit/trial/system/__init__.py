"""A trial of several processes, in which a kill strikes one while the others live on."""

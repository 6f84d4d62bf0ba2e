DRILL_LABEL = "dev.drillkit.drill"
"""On each container and network that a drill makes."""

"""How a command, graph, server or image is started."""

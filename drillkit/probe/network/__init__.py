"""Where the target's connections may go, where they are led, and which task made them."""

"""From histories to findings. Pure."""

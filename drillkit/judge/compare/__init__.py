"""Sets a trial beside the baseline, and names the damage."""

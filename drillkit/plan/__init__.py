"""From baselines and a seed to the trials to run. Pure."""

"""One trial: its lives, its kill and its history. `trial.py` tells its story."""

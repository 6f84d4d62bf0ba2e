"""Where trials run: in the slots of this machine, or on a Dask cluster."""

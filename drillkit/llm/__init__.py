"""The model gateway: the providers' APIs in front, and stand-ins, scripts or upstreams behind."""

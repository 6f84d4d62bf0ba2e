"""One file or folder for each kind of service. It declares `SERVICE = Kind(...)`."""

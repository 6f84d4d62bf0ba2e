"""One module or folder for each framework. Each declares a `FRAMEWORK`, and nothing lists them."""

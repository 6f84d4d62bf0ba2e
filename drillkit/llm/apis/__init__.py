"""Each module or folder here is one model API, which it declares as `MODEL_API`."""

"""What a `graph:` target starts. This file is put beside the probe's package."""

import importlib

if __name__ == "__main__":
    importlib.import_module("drillkit_probe.frameworks.langgraph.driver.main").main()

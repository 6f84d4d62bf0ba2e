"""One drill: `drill.py` tells its story, and `verdict.py` decides. It knows no reporter."""

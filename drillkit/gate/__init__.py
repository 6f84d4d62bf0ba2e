"""Many scenarios under one verdict: as a release gate, and on a schedule."""

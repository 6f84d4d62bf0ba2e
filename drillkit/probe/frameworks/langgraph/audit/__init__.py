"""What the probe does for an audit, in runs of their own. See docs/reference/audit.md."""

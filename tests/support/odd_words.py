"""Words that YAML or a shell would read as something else."""

WORDS = [
    *("007", "1.10", "0x1F", "0o17", "1e3", "1_000", "+15550100", "-0", ".inf", "12:30"),
    *("yes", "No", "on", "true", "TRUE", "null", "~", "=", "2026-01-01", "2026-01-01T10:00:00Z"),
    *("$5", "$HOME", "pa$$word", "a#b", "crème brûlée"),
]

"""`target.compose`: the processes and services of a Compose file, as keys of a scenario."""

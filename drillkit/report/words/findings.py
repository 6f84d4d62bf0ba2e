"""What every report says of a finding, beyond its own texts."""

from drillkit.records.source import Stack

ONLY_THE_OWNER = "Only you can tell whether this does harm. If it does not, add to the scenario:"


def in_code(stack: Stack) -> str:
    return ", called from ".join(map(str, stack[:2])) + "".join(f", {x}" for x in stack[2:])

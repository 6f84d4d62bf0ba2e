"""The cells of the swap map, which every report shares."""

from drillkit.records.swaps import Departure, SwapMap

_UNTRIED = "-"


def table(swap: SwapMap) -> tuple[list[str], list[list[str]]]:
    """Its headings and rows. The second column is the boundary's grade."""
    headings = ["Swap", "Grade", "Kill alone", "Hot swap", "Kill, swap", "Inside"]
    has_rates = any(each.swap_rate for each in swap.boundaries)
    headings += ["Controls diverged", "Swaps diverged"] * has_rates
    rows = [
        [
            each.title,
            each.grade + " (declared unsafe)" * each.declared_unsafe,
            *(
                str(cell or _UNTRIED)
                for cell in (each.control, each.hot, each.killed, each.inside)
                + (each.control_rate, each.swap_rate) * has_rates
            ),
        ]
        for each in swap.boundaries
    ]
    return headings, rows


def answers(departure: Departure) -> dict[str, str]:
    return {
        "Decision": ": ".join(filter(None, (departure.node, departure.question))),
        "Old alone": departure.old,
        "New alone": departure.new,
        "Swapped": departure.swapped,
    }

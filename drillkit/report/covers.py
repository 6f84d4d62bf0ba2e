"""What a verdict covers, in the lines that every report shares."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from drillkit.common.wording import count, listing, share
from drillkit.records.reach import Reach, Reached
from drillkit.records.results import Results

_MOST_NAMES = 12
_MOST_PATHS = 15
_WHY_NOT = {
    "stubbed": "{}: stubbed, so what the tool itself does was not drilled",
    "undeclared": "{}: outside every service, so a difference there is only a doubt",
    "taken-for-read": "{}: taken for reading; `read: false` on a route overrides that",
    "container": "{}: what is written to a container",
    "incidental": "{}",
}


def covers(results: Results) -> dict[str, str]:
    """A text may have several lines. Results from before `reach` was stored give fewer."""
    if not results.trials:
        return {}
    reach = results.reach or Reach()
    copied = sum(each.from_a_copy for each in results.trials)
    lines = {
        "Paths": "\n".join(_paths(results)),
        "Points": _points(results),
        "Copies": f"{count(copied, 'trial')} resumed from a copy of the crash state" * bool(copied),
        "Nodes": _nodes(reach) if results.reach else "",
        "Tools": _reached(reach.tools) if reach.tools != Reached() else "",
        "Edges": _edges(reach.edges) if reach.edges != Reached() else "",
        "Compared": _compared(results),
        "Masked": "\n".join(_masks(results)) or "nothing",
        "Unchecked": "\n".join(_uncompared(reach)),
    }
    return {label: text for label, text in lines.items() if text}


def _paths(results: Results) -> Iterator[str]:
    trials = Counter(each.path for each in results.trials)
    for path in results.paths[:_MOST_PATHS]:
        line = f"{path.name or 'the usual answers'}: {count(trials[path.name], 'trial')}"
        yield line + f", for {listing(path.adds, 3)}" * bool(path.adds)
    if more := results.paths[_MOST_PATHS:]:
        untried = sum(not trials[each.name] for each in more)
        yield f"and {len(more)} more" + f", {untried} of them with no trial" * bool(untried)


def _edges(edges: Reached) -> str:
    text = (
        f"{len(edges.reached)} of {len(edges.reached) + len(edges.missed)} conditional ones taken"
    )
    return text + f"; missed {listing(edges.missed, _MOST_NAMES)}" * bool(edges.missed)


def _points(results: Results) -> str:
    tried, skipped = len(results.tried_points), len(results.skipped_points)
    of_all = f"of {results.points - skipped}"
    text = f"{tried} {of_all} tried ({share(results.coverage)})"
    if shared := len(results.shared_points):
        text = f"{tried + shared} {of_all} covered ({share(results.coverage)}): {tried} tried, "
        text += f"and {shared} with the same crash state as one of those"
    return text + f"; no run came again to {skipped} more" * bool(skipped)


def _nodes(reach: Reach) -> str:
    if reach.lists_nodes:
        return _reached(reach.nodes)
    if names := reach.nodes.reached:
        return f"reached {listing(names, _MOST_NAMES)}; whether there are others is not known"
    return "none seen"


def _reached(names: Reached) -> str:
    text = f"{len(names.reached)} of {len(names.reached) + len(names.missed)} reached"
    text += f" ({listing(names.reached, _MOST_NAMES)})" * bool(names.reached)
    return text + f"; missed {listing(names.missed, len(names.missed))}" * bool(names.missed)


def _compared(results: Results) -> str:
    effects = results.reach.effects if results.reach else {}
    services = ", ".join(f"{name} {number}" for name, number in effects.items())
    return (
        f"{count(results.compared_effects, 'effect')}{f' ({services})' * bool(services)} and the "
        f"outcome, against {count(len(results.baselines), 'run')} with no kill"
    )


def _masks(results: Results) -> Iterator[str]:
    """Every one, under what it admits."""
    pairs = ((mask.what + ", as declared" * mask.declared, mask.where) for mask in results.masks)
    for what, places in _grouped(pairs).items():
        yield f"{what}: {', '.join(_with_shared_starts(places))}"


def _with_shared_starts(places: Iterable[str]) -> Iterator[str]:
    """`api/charges:{id, at}` for two fields of one effect."""
    parts = (place.partition(":") for place in places)
    for start, fields in _grouped((whole + colon, field) for whole, colon, field in parts).items():
        yield start + (f"{{{', '.join(fields)}}}" if fields[1:] else fields[0])


def _uncompared(reach: Reach) -> Iterator[str]:
    for kind, places in _grouped((each.kind, each.where) for each in reach.uncompared).items():
        yield _WHY_NOT[kind].format(listing(places, _MOST_NAMES))


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for key, item in dict.fromkeys(pairs):
        groups[key].append(item)
    return groups

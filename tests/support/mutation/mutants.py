"""The mutants of one passing trial."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from drillkit.records.history import History
from mutation.values import GONE, ID, STAMP, leaves, replaced, spoiled


class Site(NamedTuple):
    """One recorded value that a receiver could act on."""

    part: str
    subject: str
    prefix: tuple
    path: tuple
    """From the root of the history."""


class Mutant(NamedTuple):
    kind: str
    part: str
    place: str
    make: Callable[[], History]


def mutants_of(history, baselines, rng):
    facts = history.model_dump(mode="json")

    def mutant(kind, part, place, path, new):
        def make():
            return History.model_validate(replaced(facts, path, new))

        return Mutant(kind, part, place, make)

    values = [
        (site, path, value)
        for site in _sites(facts)
        for path, value in leaves(_at(facts, site.path))
    ]
    texts = " ".join(
        json.dumps(_at(facts, site.path)) for site in _sites(facts) if "interim" not in site.part
    )
    made = " ".join(each.created or "" for each in history.effects)
    uses = Counter([*ID.findall(f"{texts} {made}"), *STAMP.findall(texts)])
    constants = baselines[0].model_dump_json()
    for site, path, value in values:
        place = f"{site.subject}:" + ".".join(map(str, _named(site, path, value)))
        changes = [*spoiled(value, rng), *_unlinked(value, uses, constants, rng)]
        for kind, new in changes:
            if kind == "number" and value > 10**8 and texts.count(str(value)) < 2:
                kind = "renamed"
            if path or (new is not GONE and _fits(site, new)):
                yield mutant(kind, site.part, place, (*site.path, *path), new)
    for part, key in (("effect", "attempts"), ("undeclared", "undeclared"), ("interim", "interim")):
        attempts = facts[key]
        applied = [n for n, each in enumerate(attempts) if each["disposition"] == "applied"]
        for n in applied:
            place, own = _subject(attempts[n]), attempts[n]
            # To lose the reading of what also stands at the end is to change nothing.
            if part != "interim" or _write(own) not in map(_write, facts["attempts"]):
                yield mutant("lost", part, place, (key, n), GONE)
            if part == "interim":
                is_first = own["life"] and own["task"] == _first_to_end(facts["lives"][own["life"]])
                role = "leftover" if is_first and own["method"] == "FILE" else part
                yield mutant("other path", role, place, (key, n, "path"), "/other")
            if part == "effect" and own["method"] != "FILE":
                again = [*attempts[: n + 1], *attempts[n:]]
                yield mutant("repeated", part, place, (key,), again)
                yield mutant("other service", part, place, (key, n, "service"), "other")
                yield mutant("other method", part, place, (key, n, "method"), "PATCH2")
        timed = [n for n in applied if attempts[n]["method"] not in ("FILE", "ROW")]
        for first, second in itertools.pairwise(timed):
            pair, order = (attempts[first], attempts[second]), attempts.copy()
            order[second], order[first] = pair
            earlier = [each["path"] for each in attempts[:second]]
            repeats = [
                x for x in pair if x["counts_once"] and earlier.count(x["path"]) > (x is pair[0])
            ]
            kind = "repeat moved" if repeats else "changed places"
            yield mutant(kind, part, _subject((repeats or pair)[-1]), (key,), order)
    last = ("lives", len(facts["lives"]) - 1)
    yield mutant("exit status", "outcome", "exit", (*last, "exit_status"), 1)
    for n, _ in _lines(facts):
        yield mutant("lost", "printed", "printed", (*last, "printed", n), GONE)


def _sites(facts):
    last = len(facts["lives"]) - 1
    yield Site("outcome", "output", (), ("lives", last, "result"))
    stored = {x: n for n, life in enumerate(facts["lives"]) for x in life["states"]}
    for thread, n in stored.items():
        yield Site("outcome", "state", (), ("lives", n, "states", thread))
    for n, _ in _lines(facts):
        yield Site("printed", "printed", (), ("lives", last, "printed", n, "content"))
    for part, key in (("effect", "attempts"), ("undeclared", "undeclared"), ("interim", "interim")):
        for n, attempt in enumerate(facts[key]):
            if attempt["disposition"] == "applied":
                subject = _subject(attempt)
                is_early = part == "interim" and attempt["life"] < last
                yield Site(part + " before the kill" * is_early, subject, (), (key, n, "content"))
                if part != "interim":
                    yield Site(part, subject, ("(path)",), (key, n, "path"))
                for name in attempt["metadata"]:
                    yield Site(part, subject, (f"({name})",), (key, n, "metadata", name))


def _first_to_end(life):
    ended = [task for task in life["tasks"] if task["ending"] == "returned"]
    return min(ended, key=lambda task: task["ended"])["name"]


def _lines(facts):
    life = facts["lives"][-1]
    return list(enumerate(life["printed"]))[: -1 if life["result"] is not None else None]


def _named(site, path, value):
    bare = {"printed": "text"}.get(site.part, "body")
    is_bare = site.part != "outcome" and not site.prefix and not isinstance(value, dict)
    return (*site.prefix, *[bare] * (is_bare and not (path and isinstance(path[0], str))), *path)


def _fits(site, new):
    return isinstance(new, str) or site.prefix != ("(path)",)


def _unlinked(value, uses, constants, rng):
    """One of several uses of an id, or of a reading of the clock, becomes another."""
    for pattern, kind, other in ((ID, "another id", _other_id), (STAMP, "another time", _later)):
        for found in pattern.finditer(value if isinstance(value, str) else ""):
            if uses[found[0]] > 1 and found[0] not in constants:
                yield kind, value[: found.start()] + other(found[0], rng) + value[found.end() :]


def _other_id(old, rng):
    return old[:-8] + f"{rng.getrandbits(32):08x}"


def _later(stamp, _):
    step = timedelta(milliseconds=20) if "." in stamp else timedelta(seconds=1)
    return (datetime.fromisoformat(stamp) + step).isoformat(stamp[10])


def _write(attempt):
    return attempt["service"], attempt["path"], attempt["content"]


def _subject(attempt):
    return attempt["service"] + re.sub(r":", "_", attempt["path"])


def _at(value, path):
    for key in path:
        value = value[key]
    return value

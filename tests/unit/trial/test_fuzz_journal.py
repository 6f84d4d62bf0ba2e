"""Any journal gives a life that can be stored. FUZZ_EXAMPLES=20000 makes a long run."""

import asyncio
import itertools
import json
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drillkit.records.history import Ending, History, Trial
from drillkit.records.points import Point
from drillkit.redact import redacted
from drillkit.scenario.keys.tools import Tool
from drillkit.services.ledger import Origin
from drillkit.trial import journal as journal_module
from drillkit.trial import messages
from drillkit.trial.journal import JOURNAL, Journal
from drillkit.trial.messages import DAMAGED
from drillkit.trial.output import STDERR, STDOUT
from drillkit.trial.witness import LifeWitness

fuzz = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "150")))

RUN = {"new_input": True, "found_checkpoint": False, "durability": "sync", "saver": None}
SOURCE = [["app/pay.py", 7]]
SOUND = [
    {"event": "hello"},
    {"event": "run", "thread": "job", **RUN},
    {"event": "subgraph", "nodes": ["card"]},
    {"event": "point", "name": "before:pay"},
    {"event": "task", "name": "pay", "position": [[0, 1]], "ahead_of_saves": False},
    {"event": "task", "name": "pay/card", "position": [[0, 1], [1, 1]], "ahead_of_saves": False},
    {"event": "task", "name": "mail", "position": [[0, 1]], "ahead_of_saves": False},
    {"event": "definition", "node": "pay", "source": SOURCE},
    {"event": "offered", "tools": ["refund"]},
    {"event": "sending", "port": 1, "task": "pay", "source": SOURCE},
    {"event": "tagged", "tag": "pay 7", "source": SOURCE},
    {"event": "writing", "path": "/out/a", "task": None, "source": SOURCE},
    {"event": "undeclared", "path": "/b", "task": "pay", "by": "logging", "source": SOURCE},
    {"event": "umask", "path": "/out/a", "bits": 0o77},
    {"event": "moving", "old": "/out/a", "new": "/out/b"},
    {"event": "tool", "call": "1.1", "name": "refund", "arguments": {}, "task": "pay"},
    {"event": "tool-ended", "call": "1.1"},
    {"event": "database", "path": "/a.db", "service": "db"},
    {"event": "commit", "service": "db", "table": "orders", "task": "pay", "source": SOURCE},
    {"event": "task-ended", "name": "pay/card", "ending": "returned", "wrote": ["paid"]},
    {"event": "task-stored", "name": "pay/card"},
    {"event": "checkpoint-stored", "thread": "job"},
    {"event": "state", "thread": "job", "values": {"paid": "é 😀"}},
    {"event": "study", "part": "reads", "task": "pay", "field": "paid", "how": "node"},
    {"event": "refused", "address": "bank.test:443"},
    {"event": "unlike-cold", "reason": "a variable"},
    {"event": "child"},
    {"event": "printed", "text": "paid\n", "in_a_run": False},
    {"event": "run-ended"},
]

TEXTS = st.text(st.sampled_from([*"a/:#+ \n\0\\\ud800\udc00é"]), max_size=4)
WORDS = sorted({x for each in SOUND for x in (*each, *each.values()) if isinstance(x, str)})
NAMES = st.sampled_from([*WORDS, "at", "started", "ended", "inherited", "problem", "text"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS | NAMES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES | TEXTS, inner, max_size=2),
    max_leaves=4,
)


def line(facts):
    return json.dumps({"at": 1.5} | facts).encode() + b"\n"


WHOLE = b"".join(map(line, SOUND))


def read(*pieces, exit_status=0):
    """The journal is asked what a stand-in would ask after each piece. Returns its life."""

    async def follow(folder):
        for name in (STDOUT, STDERR):
            (folder / name).write_text("paid\nsent\n")
        with Journal(folder) as journal, (folder / JOURNAL).open("ab", 0) as file:
            witness = LifeWitness(journal, hold=None)
            for piece in pieces:
                file.write(piece)
                witness.task_behind(Origin(2))
                witness.claim_to(Origin(1))
                witness.maker_of(Origin(2, "pay 7"))
            life = journal.life(Ending.EXITED, exit_status, 2.0)
            life = life.model_copy(update={"started": 0, "printed": journal.printed()})
            return life, journal.attempts({"refund": Tool()}), journal.excess()

    with tempfile.TemporaryDirectory() as folder:
        life, attempts, excess = asyncio.run(follow(Path(folder)))
    history = History(trial=Trial(name="t", hash_seeds=(1,)), lives=[life], attempts=attempts)
    History.model_validate_json(redacted(history, b"key", (), {}).model_dump_json())
    for name in life.points:
        Point.parse(name)
    return life.model_copy(update={"excess": excess or ""})


def test_a_sound_journal_is_read_in_full():
    life = read(WHOLE)
    assert (life.probe_problems, life.states) == ((), {"job": {"paid": "é 😀"}})
    assert [(x.name, x.stored) for x in life.tasks if x.ended] == [("pay/card", True)]
    assert [str(each) for each in life.definitions["pay"]] == ["app/pay.py:7"]
    assert (life.tools_offered, life.runs[0].nodes) == (("refund",), ("card",))
    assert [each.when for each in life.printed] == ["during", "during"]


@fuzz
@given(st.lists(st.integers(0, len(WHOLE)), max_size=8))
def test_it_does_not_matter_where_a_read_falls(cuts):
    cuts = [0, *sorted(cuts), len(WHOLE)]
    assert read(*(WHOLE[a:b] for a, b in itertools.pairwise(cuts))) == read(WHOLE)


@fuzz
@given(st.data())
def test_messages_with_any_fields_are_taken_or_called_damaged(data):
    changed = [dict(each) for each in SOUND]
    for facts in data.draw(st.lists(st.sampled_from(changed), min_size=1, max_size=4)):
        name = data.draw(st.sampled_from(sorted(facts)) | NAMES)
        facts[name] = data.draw(TEXTS | VALUES)
    life = read(*map(line, changed), line({"event": "point", "name": "exit:run"}))
    assert life.points[-1] == "exit:run"


@fuzz
@given(st.permutations(SOUND))
def test_messages_in_any_order(shuffled):
    life = read(*map(line, shuffled))
    assert len(life.tasks) == 3
    assert life.probe_problems in ((), (DAMAGED,))


@fuzz
@given(st.integers(0, len(SOUND)), st.binary() | VALUES.map(lambda x: json.dumps(x).encode()))
def test_a_foreign_line_is_reported_and_costs_no_other(place, junk):
    lines = list(map(line, SOUND))
    lines.insert(place, junk + b"\n")
    assert read(*lines) == read(WHOLE).model_copy(update={"probe_problems": (DAMAGED,)})


@pytest.mark.parametrize("file", ["/etc/passwd", "../secret.py", "a/../../b", "", "a\0", 7])
def test_a_source_must_lie_in_the_users_folder(file):
    life = read(line({"event": "definition", "node": "pay", "source": [[file, 1]]}))
    assert (life.probe_problems, life.definitions) == ((DAMAGED,), {})


def test_only_a_signal_excuses_half_a_line():
    assert read(WHOLE[:-5], exit_status=-9).probe_problems == ()
    assert read(WHOLE[:-5]).probe_problems == (DAMAGED,)


def state(values, thread="job"):
    return line({"event": "state", "thread": thread, "values": values})


def test_half_a_surrogate_pair_is_spelled_out():
    assert read(state({"\ud83d": "😀\\\udc00"})).states == {"job": {"\\ud83d": "😀\\\\udc00"}}


@pytest.mark.parametrize("depth", [101, 100_000])
def test_a_state_that_is_nested_too_deeply(depth):
    life = read(state("X").replace(b'"X"', b"[" * depth + b"]" * depth))
    assert life.probe_problems == ("a state or a call is nested more than 100 levels deep",)


def test_a_state_that_is_too_large(monkeypatch):
    monkeypatch.setattr(messages, "MAX_MESSAGE_BYTES", 10**6)
    life = read(state("x" * 3 * 10**6), state("small", "other"))
    assert life.probe_problems == ("a state or a call is larger than 1 MB",)
    assert life.states == {"other": "small"}


def test_only_the_last_state_of_each_thread_counts_towards_the_limit(monkeypatch):
    monkeypatch.setattr(journal_module, "MAX_RECORDED_BYTES", 10**6)
    large = "x" * 400_000
    assert read(state(large) * 5).excess == ""
    life = read(*(state(large, thread) for thread in "abcde"))
    assert (life.excess, len(life.states)) == ("made more than 1 MB of states and tool calls", 3)


def test_nothing_is_read_past_the_limit_on_messages(monkeypatch):
    monkeypatch.setattr(journal_module, "MAX_MESSAGES", 10)
    life = read(b"\n" * 11, WHOLE)
    assert (life.excess, life.tasks) == ("caused more than 10 messages from the probe", ())

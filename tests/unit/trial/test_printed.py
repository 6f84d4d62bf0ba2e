"""What is kept of standard output, and when each line of it was printed."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drillkit.trial import output
from drillkit.trial.output import Entry, last_entries, last_json
from drillkit.trial.printed import Moment, Printed

KEY = "-----BEGIN PRIVATE KEY-----\nabc\ndef\n-----END PRIVATE KEY-----"
BEFORE, DURING, AFTER = Moment(0, False, False), Moment(1, True, False), Moment(1, False, False)
VALUES = st.recursive(
    st.integers() | st.text("a{}[]\n", max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=5,
)


def kept(folder, text):
    (folder / "stdout").write_text(text)
    return [each.content for each in last_entries(folder / "stdout")]


@given(st.lists(st.tuples(VALUES, st.sampled_from([None, 2])), min_size=1, max_size=5))
def test_each_line_or_document_is_one_entry(tmp_path_factory, printed):
    folder = tmp_path_factory.getbasetemp()
    text = "".join(json.dumps(value, indent=indent) + "\n\n" for value, indent in printed)
    assert kept(folder, text) == [
        value if isinstance(value, dict | list) else json.dumps(value) for value, _ in printed
    ]
    assert last_json(folder / "stdout") == printed[-1][0]


def test_what_only_looks_like_a_document_stays_lines(tmp_path):
    assert kept(tmp_path, "{\n  no: 1\r\n}\n]\n[1/3] a") == ["{", "  no: 1", "}", "]", "[1/3] a"]


@pytest.mark.parametrize("limit", ["MAX_OUTPUT_BYTES", "MAX_PRINTED_BYTES", "MAX_PRINTED_LINES"])
def test_no_limit_cuts_a_line_or_a_key(tmp_path, monkeypatch, limit):
    whole, lengths = ["first line", KEY, "token sk-live-12345678", "done"], set()
    for most in range(1, 120):
        monkeypatch.setattr(output, limit, most)
        found = kept(tmp_path, "\n".join(whole) + "\n")
        assert found == whole[len(whole) - len(found) :]
        lengths.add(len(found))
    assert lengths >= {1, 2, 3, 4}


def test_the_last_entry_is_kept_whatever_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "MAX_PRINTED_BYTES", 5)
    result = list(range(50))
    assert kept(tmp_path, f"a long line\nok\n{json.dumps(result, indent=1)}") == ["ok", result]


def times(lines, *pieces, children=()):
    printed = Printed()
    for text, moment in pieces:
        printed.add(text, moment)
    for moment in children:
        printed.child_started(moment)
    return [each.when for each in printed.lines([Entry(x, x) for x in lines], runs=1)]


def test_a_line_counts_from_the_last_of_it_that_is_not_blank():
    pieces = ("ok\nto", BEFORE), ("ken", DURING), ("\nok\n", AFTER)
    assert times(["ok", "token", "ok"], *pieces) == ["before", "during", "after"]


def test_a_line_that_the_probe_did_not_see():
    lines, seen = ["child", "own", "last"], ("own\n", AFTER)
    assert times(lines, seen) == ["after"] * 3
    assert times(lines, seen, children=[DURING, AFTER]) == ["during", "after", "after"]


@pytest.mark.parametrize("options", [[], ["-u"]])
def test_looking_at_the_output_changes_neither_its_bytes_nor_their_order(options):
    program = """if True:
        import io, os, sys
        from drillkit.probe.printing import Printing
        take = Printing().take if sys.argv[1:] else str
        print("é")
        taken = [take()]
        os.write(1, b"direct\\n")
        sys.stdout.buffer.write(b"bytes\\n")
        sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8")
        print("again")
        print(ascii([*taken, take()]), file=sys.stderr)
    """
    plain, watched = (
        subprocess.run([sys.executable, *options, "-c", program, *x], capture_output=True)
        for x in ([], ["watched"])
    )
    assert watched.stdout == plain.stdout
    assert watched.stderr.decode().strip() == ascii(["é\n", "bytes\nagain\n"])

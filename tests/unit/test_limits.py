"""What becomes of content and output at the limits, and that the docs state each of them."""

import asyncio
import gzip
import json
import re
from pathlib import Path

import pytest
from places import ROOT

from drillkit.common import limits
from drillkit.common.errors import SetupError
from drillkit.records.history import Life
from drillkit.services import content, tally
from drillkit.services.content import body_of, content_of
from drillkit.services.kinds import files
from drillkit.services.kinds.files import FilesService, FilesStandIn
from drillkit.trial import output
from drillkit.trial.output import last_json
from drillkit.workspace.disk import Disk


def is_digest(value):
    return isinstance(value, dict) and value.keys() == {"bytes", "sha256"}


ROWS = {
    "FILES": "the target's folder",
    "FOLDERS": "the target's folder",
    "BYTES": "the target's folder",
    "OPENAPI_BYTES": "a file of an OpenAPI",
    "OPENAPI_YAML_BYTES": "a file of an OpenAPI",
    "GROWN_BYTES": "the trial's folder",
    "OUTPUT_BYTES": "output",
    "PRINTED_LINES": "printed lines",
    "PRINTED_BYTES": "printed lines",
    "POINTS": "points passed",
    "REQUESTS": "requests, mails",
    "MESSAGES": "messages from the probe",
    "RECORDED_BYTES": "what those hold",
    "RECORDED_VALUES": "what those hold",
    "BODY_BYTES": "the body of an HTTP",
    "HEADER_BYTES": "a request's URL",
    "HEADERS": "a request's URL",
    "MAIL_BYTES": "a mail",
    "MESSAGE_BYTES": "a state",
    "COMPARED_BYTES": "a body, a file",
    "COMPARED_VALUES": "a body, a file",
    "UNPACKED_BYTES": "a multipart form",
    "READINGS": "readings of watched",
    "READ_BYTES": "readings of watched",
    "UNDECLARED": "what changed outside",
    "UNDECLARED_BYTES": "what changed outside",
    "KEYS": "the compared keys",
    "DEPTH": "nesting",
}


@pytest.mark.parametrize("name", [x[4:] for x in vars(limits) if x.startswith("MAX_")])
def test_the_docs_state_each_limit_in_its_row(name):
    page = (ROOT / "docs" / "reference" / "limits.md").read_text()
    (cell,) = re.findall(rf"(?m)^\| {ROWS[name]}[^|]*\|([^|]*)", page)
    value = getattr(limits, f"MAX_{name}")
    stated = limits.megabytes(value) if name.endswith("BYTES") else f"{value:,}"
    assert stated in re.findall(r"\d(?:[\d,]*\d)?(?: MB)?", cell)


@pytest.mark.parametrize(
    ("limit", "data"),
    [
        ("MAX_COMPARED_BYTES", b"0123456789"),
        ("MAX_COMPARED_VALUES", json.dumps([0] * 9).encode()),
        ("MAX_UNPACKED_BYTES", gzip.compress(b"0123456789", mtime=0)),
    ],
)
def test_content_just_past_a_limit_is_compared_by_its_digest(monkeypatch, limit, data):
    monkeypatch.setattr(content, limit, 10)
    assert not is_digest(content_of(data))
    monkeypatch.setattr(content, limit, 9)
    assert is_digest(content_of(data))


def test_json_that_is_nested_too_deeply_is_compared_as_text():
    assert isinstance(content_of(b"[" * 100 + b"]" * 100), list)
    assert isinstance(content_of(b"[" * 101 + b"]" * 101), str)


def test_the_digest_of_a_large_form_leaves_its_boundary_out(monkeypatch):
    def form(boundary, text):
        data = f"--{boundary}\r\nContent-Disposition: form-data; name=a\r\n\r\n{text}\r\n"
        kind = f'multipart/form-data; boundary="{boundary}"'
        return body_of(f"{data}--{boundary}--\r\n".encode(), kind)

    assert form("b1", "text") == {"a": "text"}
    monkeypatch.setattr(content, "MAX_UNPACKED_BYTES", 10)
    assert form("b1", "text") == form("b234", "text") != form("b1", "test")
    assert is_digest(form("b1", "text"))


@pytest.fixture
def watch(tmp_path):
    (out := tmp_path / "work" / "out").mkdir(parents=True)

    def effects(ignore=(), **texts):
        for name, text in texts.items():
            (out / name).write_text(text)
        stand_in = FilesStandIn("out", FilesService(kind="files", path="out", ignore=ignore), None)
        found = asyncio.run(stand_in.final_effects(None, tmp_path / "template", out.parent))
        return [each.content for each in found]

    return effects


def test_a_file_with_too_many_lines_or_values_is_compared_by_its_digest(watch, monkeypatch):
    monkeypatch.setattr(files, "MAX_COMPARED_VALUES", 6)
    found = watch(a="x\n" * 4, b="x\n" * 7, c="[1, 2]\n" * 2)
    assert [is_digest(each) for each in found] == [False, True, True]


@pytest.mark.parametrize(
    ("module", "limit", "words"),
    [
        (files, "MAX_FILES", "more than 2 files"),
        (tally, "MAX_RECORDED_VALUES", "files with more than 2 values"),
    ],
)
def test_too_much_in_a_watched_folder_is_refused(watch, monkeypatch, module, limit, words):
    monkeypatch.setattr(module, limit, 2)
    assert watch(a="1", b="2") == [1, 2]
    with pytest.raises(SetupError, match=words):
        watch(c="3")
    assert watch(ignore=["c"]) == [1, 2]


def test_a_folder_that_cannot_be_read_is_not_taken_for_empty(watch, tmp_path, monkeypatch):
    """Permissions would not stop root."""
    (locked := tmp_path / "work" / "out" / "locked").mkdir()
    scandir = files.os.scandir

    def refusing(path):
        if Path(path) == locked:
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "scandir", refusing)
        assert watch(ignore=["locked/*"], a="1") == [1]
        with pytest.raises(PermissionError):
            watch()


@pytest.mark.parametrize(
    ("printed", "result"),
    [
        (b"\xff" * 50 + b'\n{"a": 1}\r\n\n', {"a": 1}),
        (b"\xff" * 50 + b'\n{\n "a": [\n  1\n ]\n}\n', {"a": [1]}),
        (b"7", 7),
        (b"7" * 50, None),  # Its end alone would be another number.
        (b"", None),
    ],
)
def test_the_result_at_the_end_of_much_output(tmp_path, monkeypatch, printed, result):
    monkeypatch.setattr(output, "MAX_OUTPUT_BYTES", 30)
    (tmp_path / "stdout").write_bytes(printed)
    assert last_json(tmp_path / "stdout") == result


def test_a_result_that_is_nested_too_deeply_is_kept_as_text(tmp_path):
    (tmp_path / "stdout").write_text(deep := "[" * 101 + "]" * 101)
    assert last_json(tmp_path / "stdout") == deep


def test_a_packed_file_is_compared_by_its_unpacked_lines(watch, tmp_path):
    (tmp_path / "work" / "out" / "rows.jsonl.gz").write_bytes(gzip.compress(b"[1]\n[2]\n"))
    assert watch() == [{"lines": [[1], [2]]}]


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_full_disk_in_the_words_of_another_language(tmp_path, stream):
    def life(said):
        return Life(started=0, ended=1, ending="exited", exit_status=1, **{stream: said})

    Disk(tmp_path).check_after(life("ENOENT: no such file"))
    with pytest.raises(SetupError, match="no space is left"):
        Disk(tmp_path).check_after(life("ENOSPC: no space left on device, write"))

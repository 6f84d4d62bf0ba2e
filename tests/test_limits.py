"""What becomes of content and output at the limits, and that the docs state each of them."""

import asyncio
import gzip
import json
import re
from pathlib import Path

import pytest

from drillkit.engine import output
from drillkit.engine.output import last_json
from drillkit.records import limits
from drillkit.records.errors import SetupError
from drillkit.scenario.services import FilesService
from drillkit.world import content, files, tally
from drillkit.world.content import body_of, content_of
from drillkit.world.files import FilesStandIn


def is_digest(value):
    return isinstance(value, dict) and value.keys() == {"bytes", "sha256"}


def test_the_docs_state_every_limit():
    page = (Path(__file__).parent.parent / "docs" / "safety.md").read_text()
    table = "\n".join(re.findall(r"(?m)^\|.*", page.partition("## Limits")[2]))
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            stated = limits.megabytes(value) if name.endswith("BYTES") else f"{value:,}"
            assert f" {stated}" in table, name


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

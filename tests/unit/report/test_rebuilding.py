"""`drillkit report` beside whatever else uses its folder."""

import errno
import fcntl
from datetime import UTC, datetime

import pytest
from drilling import drillkit

from drillkit.records.gate import Gate
from drillkit.report import files
from drillkit.store import lock
from drillkit.store.folder import ResultFolder


def stored(path):
    path.mkdir()
    gate = Gate(status="pass", reason="", seed=1, started=datetime.now(UTC), seconds=1)
    ResultFolder(path).save_gate(gate)
    (path / "report.html").write_text("the holder's")
    return path


def report(path):
    done = drillkit("report", path, forked=True)
    return done.status, done.output


def test_a_folder_in_use_keeps_its_holders_page(tmp_path):
    busy, free = stored(tmp_path / "busy"), stored(tmp_path / "free")
    with lock.locked(busy):
        for path in (busy, busy / "gate.json", tmp_path):
            status, output = report(path)
            assert (status, (busy / "report.html").read_text()) == (0, "the holder's")
            assert "in use" in output
    assert "PASS" in (free / "report.html").read_text()
    assert "busy/report.html" in (tmp_path / "index.html").read_text()


def test_a_running_gate_gets_no_index_of_the_drills_that_it_has_so_far(tmp_path):
    stored(tmp_path / "first")
    with lock.locked(tmp_path):
        status, output = report(tmp_path)
    assert (status, "is still running" in output) == (2, True)
    assert not (tmp_path / "index.html").exists()


def test_no_drill_starts_between_the_reading_and_the_writing(tmp_path, monkeypatch):
    folder, load, tried = stored(tmp_path / "out"), ResultFolder.load_from, []

    def load_as_a_drill_starts(path):
        with pytest.raises(lock.FolderInUse), lock.locked(folder):
            pass
        tried.append(path)
        return load(path)

    monkeypatch.setattr(lock, "_READERS_SECONDS", 0)
    monkeypatch.setattr(ResultFolder, "load_from", load_as_a_drill_starts)
    assert files.rebuild(folder) == folder / "report.html"
    assert tried


def test_a_drill_waits_for_a_rebuild_and_another_rebuild_does_not(tmp_path, monkeypatch):
    folder = stored(tmp_path / "out")
    rebuilding = lock.held_still(folder)
    rebuilding.__enter__()
    assert files.rebuild(folder)
    monkeypatch.setattr(lock, "sleep", lambda _: rebuilding.__exit__(None, None, None))
    with lock.locked(folder), pytest.raises(lock.FolderInUse):
        files.rebuild(folder)


def test_a_folder_that_cannot_be_locked_is_rebuilt(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    assert "PASS" in files.rebuild(stored(tmp_path / "out")).read_text()

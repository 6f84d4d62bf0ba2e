"""The lock on a result folder."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from drillkit.common.errors import SetupError
from drillkit.store.lock import FolderInUse, empty_copies, locked


def test_it_has_one_holder_although_each_removes_the_folder_that_it_made(tmp_path):
    holders, seen = [], []

    def contend(number):
        for _ in range(300):
            with contextlib.suppress(FolderInUse), locked(tmp_path / "out"):
                holders.append(number)
                time.sleep(0)  # Another thread's turn
                seen.append((len(holders), (tmp_path / "out").is_dir()))
                holders.remove(number)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(contend, range(4)))
    assert set(seen) == {(1, True)}


def test_it_holds_by_any_name_and_leaves_nothing(tmp_path):
    (tmp_path / "link").symlink_to("out")
    with locked(tmp_path / "out"), pytest.raises(FolderInUse), locked(tmp_path / "link"):
        pass
    assert [each.name for each in tmp_path.iterdir()] == ["link"]
    with pytest.raises(SetupError, match="cannot write results"), locked(tmp_path / "link"):
        pass


def test_a_refused_gate_empties_only_the_copies_outside_the_folder(tmp_path):
    inside, outside = copies = tmp_path / "out/junit.xml", tmp_path / "junit.xml"
    with locked(inside.parent):
        for each in copies:
            each.write_text("pass")
        with pytest.raises(FolderInUse):
            empty_copies(copies, inside.parent)
    assert (inside.read_text(), outside.read_text()) == ("pass", "")
    empty_copies(copies, inside.parent)
    assert inside.read_text() == ""

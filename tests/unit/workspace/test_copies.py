"""What a trial's copy of the folder holds, and how it is put back."""

import contextlib
import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drillkit.common.errors import SetupError
from drillkit.workspace import template
from drillkit.workspace.mirror import Mirror
from drillkit.workspace.template import Selection, take_template


def lay_out(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return folder


def content(folder):
    return {
        str(x.relative_to(folder)): (
            x.is_symlink(),
            x.is_file() and (x.read_text(), x.stat().st_mode),
        )
        for x in folder.rglob("*")
    }


def test_what_tools_generate_is_left_out_unless_it_is_asked_for(tmp_path):
    kept = ["app.py", "data/keep.csv", "web/node_modules/a.js", "web/logs/kept.log"]
    left = [".git/HEAD", "env/pyvenv.cfg", "target/CACHEDIR.TAG", "node_modules/a.js"]
    excluded = ["data/big.bin", "a/b/big.bin", "logs/x.log"]
    folder = lay_out(tmp_path, *kept, *left, *excluded)
    selection = Selection(folder, exclude=["*.bin", "./logs/"], include=["web/node_modules"])
    assert {str(x.relative_to(folder)) for x in selection.walk() if x.is_file()} == set(kept)


def test_a_folder_that_is_too_large_names_its_bulk(tmp_path, monkeypatch):
    monkeypatch.setattr(template, "MAX_FILES", 5)
    folder = lay_out(tmp_path / "project", "app.py", *(f"images/{n}.png" for n in range(9)))
    with pytest.raises(SetupError, match=r"target\.exclude; the largest are images and app\.py"):
        take_template(Selection(folder), tmp_path / "template", [])


def test_folders_are_not_counted_as_files(tmp_path, monkeypatch):
    monkeypatch.setattr(template, "MAX_FILES", 3)
    monkeypatch.setattr(template, "MAX_FOLDERS", 6)
    folder = lay_out(tmp_path / "project", *(f"{n}/in/a.txt" for n in range(3)))
    take_template(Selection(folder), tmp_path / "template", [])
    assert content(tmp_path / "template") == content(folder)
    assert set(Selection(folder).bounded_walk()) == set(folder.rglob("*"))

    for name in "abc":
        (folder / name).mkdir()
    assert [*Selection(folder).bounded_walk()][-1] == folder / "a"
    with pytest.raises(SetupError, match="the limit is 3 files, 6 folders"):
        take_template(Selection(folder), tmp_path / "other", [])


def rewrite_in_disguise(path):
    before = path.stat()
    path.write_text("x" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = [
    lambda path: path.write_text("new"),
    rewrite_in_disguise,
    lambda path: path.unlink(),
    lambda path: path.chmod(0o400),
    lambda path: path.rename(path.with_name("a")),
    lambda path: (path.unlink(), path.mkdir()),
    lambda path: (path.unlink(), path.symlink_to("/")),
    lambda path: shutil.rmtree(path.parent),
    lambda path: path.with_name("extra").touch(),
    lambda path: path.parent.chmod(0o700),
]
FILES = ["a", "b", "in/a", "in/b", "in/deep/a"]


@settings(max_examples=60)
@given(st.lists(st.lists(st.tuples(st.sampled_from(FILES), st.sampled_from(CHANGES))), max_size=3))
def test_a_mirror_undoes_whatever_a_trial_did(tmp_path_factory, trials):
    root = tmp_path_factory.mktemp("mirror")
    original, copy = lay_out(root / "template", *FILES), root / "work"
    mirror = Mirror(original)
    mirror.restore(copy)
    for changes in trials:
        for name, change in changes:
            if (copy / name).is_file() and not (copy / name).is_symlink():
                with contextlib.suppress(OSError):
                    change(copy / name)
        if len(changes) % 2:  # What it is asked for here, it need not look for again.
            mirror.touched(copy)
        mirror.restore(copy)
        assert content(copy) == content(original)


def test_a_mirror_leaves_untouched_files_in_place(tmp_path):
    mirror, copy = Mirror(lay_out(tmp_path / "template", "a")), tmp_path / "work"
    mirror.restore(copy)
    with (copy / "a").open() as held:
        mirror.restore(copy)
        assert os.fstat(held.fileno()).st_nlink == 1

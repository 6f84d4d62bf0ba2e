"""Removes the containers, networks and temporary folders that carry certain names."""

import contextlib
import functools
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import tenacity

from drillkit.ownership.names import DRILL_LABEL, FOLDER_PREFIX, MEMORY


class Leftover(NamedTuple):
    kind: str
    title: str
    name: str
    """That of its drill."""
    remove: Callable[[], object]


def folders() -> Iterator[Leftover]:
    """This user's."""
    for place in {Path(tempfile.gettempdir()).resolve(), MEMORY.resolve()}:
        for path in place.glob(f"{FOLDER_PREFIX}*"):
            if _is_own_folder(path):
                name = path.name.removeprefix(FOLDER_PREFIX)
                yield Leftover("folder", str(path), name, functools.partial(remove_folder, path))


def in_the_engine() -> Iterator[Leftover]:
    """Containers before their networks. Nothing where no engine answers."""
    import docker  # slow to import

    wanted = {"label": DRILL_LABEL}
    with (
        contextlib.suppress(docker.errors.DockerException, OSError),
        contextlib.closing(docker.from_env()) as client,
    ):
        for each in client.api.containers(all=True, filters=wanted):
            remove = functools.partial(client.api.remove_container, each["Id"], v=True, force=True)
            yield Leftover("container", each["Id"][:12], each["Labels"][DRILL_LABEL], remove)
        for each in client.api.networks(filters=wanted):
            remove = functools.partial(client.api.remove_network, each["Id"])
            yield Leftover("network", each["Name"], each["Labels"][DRILL_LABEL], remove)


Finder = Callable[[], Iterator[Leftover]]
EVERYWHERE: tuple[Finder, ...] = (in_the_engine, folders)


def sweep(is_meant: Callable[[str], bool], *finders: Finder) -> dict[str, OSError | None]:
    """For each leftover whose name `is_meant`, in words, what kept it from being removed."""
    outcomes: dict[str, OSError | None] = {}

    # A dying drill may still make something, and another sweep may be at the same work.
    @tenacity.retry(
        retry=tenacity.retry_if_result(bool),
        wait=tenacity.wait_exponential(0.05),
        stop=tenacity.stop_after_attempt(6),
        retry_error_callback=lambda _: None,
    )
    def remove_any() -> bool:
        found: dict[str, OSError | None] = {}
        for each in (x for find in finders for x in find() if is_meant(x.name)):
            found[words := f"{each.kind} {each.title}"] = None
            try:
                each.remove()
            except OSError as error:  # as the engine's refusals are too
                found[words] = error
        outcomes.update(dict.fromkeys(outcomes) | found)
        return bool(found)

    remove_any()
    return outcomes


def remove_folder(path: Path) -> None:
    """Also where a target has made a part of it read-only."""
    try:
        shutil.rmtree(path)
    except PermissionError:
        if _is_own_folder(path):
            path.chmod(0o700)
        for parent, below, _ in os.walk(path):
            for each in filter(_is_own_folder, (Path(parent, name) for name in below)):
                each.chmod(0o700)
        shutil.rmtree(path)


def _is_own_folder(path: Path) -> bool:
    try:
        facts = path.lstat()
    except OSError:
        return False
    return stat.S_ISDIR(facts.st_mode) and facts.st_uid == os.geteuid()

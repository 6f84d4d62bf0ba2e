"""Removes the containers, networks and temporary folders that carry certain names."""

import contextlib
import functools
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple

import tenacity

from drillkit.ownership.names import DRILL_LABEL, FOLDER_PREFIX, MEMORY, VOUCHING, is_abandoned

_ENDED = ("exited", "stopped", "dead", "removing")
_UNSTARTED_SECONDS = 900  # Files are copied into or out of a container that has not started.
_REMOVAL_SECONDS = 3  # For each try of a sweep, since a removal may be stuck for good.


class Leftover(NamedTuple):
    kind: str
    title: str
    name: str
    """That of its drill."""
    remove: Callable[[], object]
    is_vouched_for: bool = False


def is_of_the_dead(leftover: Leftover) -> bool:
    """A clone of this machine has its names but not its pids, so the engine has a say too."""
    return not leftover.is_vouched_for and is_abandoned(leftover.name)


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
        networks = client.api.networks(filters=wanted)  # First, so that no voucher is missed.
        containers = client.api.containers(all=True, filters=wanted)
        alive = tuple(x["Labels"][DRILL_LABEL] for x in containers if _vouches(x))
        for each in containers:
            remove = functools.partial(_remove_container, client.api, each["Id"])
            name = each["Labels"][DRILL_LABEL]
            yield Leftover("container", each["Id"][:12], name, remove, name.startswith(alive))
        for each in networks:
            remove = functools.partial(client.api.remove_network, each["Id"])
            name = each["Labels"][DRILL_LABEL]
            yield Leftover("network", each["Name"], name, remove, name.startswith(alive))


def _remove_container(api: Any, container: str) -> None:
    """Another sweep, or the engine itself, may be at it already."""
    import docker

    with contextlib.suppress(docker.errors.NotFound):
        try:
            api.remove_container(container, v=True, force=True)
        except docker.errors.APIError as error:
            if error.status_code != HTTPStatus.CONFLICT:
                raise
            api.wait(container, condition="removed", timeout=_REMOVAL_SECONDS)


def _vouches(container: dict[str, Any]) -> bool:
    is_old = container["Created"] < time.time() - _UNSTARTED_SECONDS
    is_unused = container["State"] in _ENDED or (container["State"] == "created" and is_old)
    return VOUCHING.items() <= container["Labels"].items() and not is_unused


Finder = Callable[[], Iterator[Leftover]]
EVERYWHERE: tuple[Finder, ...] = (in_the_engine, folders)


def sweep(is_meant: Callable[[Leftover], bool], *finders: Finder) -> dict[str, OSError | None]:
    """For each leftover that `is_meant`, in words, what kept it from being removed."""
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
        for each in (x for find in finders for x in find() if is_meant(x)):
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

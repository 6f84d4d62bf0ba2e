"""With `pytest --drillkit`, each scenario is a test. Without it, nothing else is imported."""

import argparse
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pytest

_FILES = ("junit", "summary", "sarif")


def pytest_addoption(parser: pytest.Parser) -> None:
    collect, options = "collect scenarios as tests", "options for `drillkit gate`"
    group = parser.getgroup("drillkit")
    group.addoption("--drillkit", action="store_true", help=collect)
    group.addoption("--drillkit-options", metavar="OPTIONS", help=options)
    parser.addini("drillkit", collect, type="bool", default=False)
    parser.addini("drillkit_options", options, type="args")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("drillkit") or config.getini("drillkit"):
        config.addinivalue_line("markers", "drillkit: a scenario, drilled as a test")
        config.pluginmanager.register(_Collection(), "drillkit-collection")


class _Collection:
    def __init__(self) -> None:
        self._has_found_any = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        """Under the ini key, a run of a few other tests is not meant to drill."""
        called = config.invocation_params
        is_whole = called.dir == config.rootpath and not config.getoption("file_or_dir")
        if not self._has_found_any and (is_whole or "--drillkit" in called.args):
            item = NoScenario.from_parent(session, name="scenarios found", nodeid="drillkit")
            item.add_marker("drillkit")
            items.append(item)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        from drillkit.store.lock import empty_copies

        if not session.config.option.collectonly:
            shared = _shared_places(session)
            empty_copies([shared[each] for each in _FILES if each in shared], None)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.File | None:
        from drillkit.gate.discovery import SUFFIXES, is_scenario

        if file_path.suffix.lower() not in SUFFIXES:
            return None
        is_wanted = parent.session.isinitpath(file_path) or is_scenario(file_path)
        self._has_found_any |= is_wanted
        return ScenarioFile.from_parent(parent, path=file_path) if is_wanted else None


class NoScenario(pytest.Item):
    def runtest(self) -> None:
        message = "No scenario was collected. Name their folder, or add it to `testpaths`."
        pytest.fail(message, pytrace=False)

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, self.name


class ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        item = Drill.from_parent(self, name="drill")
        item.add_marker("drillkit")
        yield item


class Drill(pytest.Item):
    def runtest(self) -> None:
        """In a process of its own, which other plugins' event loops and patches do not reach."""
        name = quote(os.path.relpath(self.path, self.config.rootpath), safe="")
        shared = _shared_places(self.session)
        own = {
            flag: place / name if flag == "out" else place.with_stem(f"{place.stem}-{name}")
            for flag, place in shared.items()
        }
        options = [*_options(self.config), *(f"--{flag}={place}" for flag, place in own.items())]
        done = subprocess.run(
            [sys.executable, "-m", "drillkit", "gate", *options, str(self.path)],
            cwd=self.config.rootpath,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for flag in (each for each in _FILES if each in own and own[each].exists()):
            _pass_on(own[flag], shared[flag], flag == "summary", bool(done.returncode))
        if done.returncode:
            pytest.fail(done.stdout, pytrace=False)
        self.add_report_section("call", "drillkit", done.stdout)

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, f"drill of {self.path.name}"


def _options(config: pytest.Config) -> list[str]:
    given = shlex.split(config.getoption("drillkit_options") or "")
    return [*config.getini("drillkit_options"), *given]


def _shared_places(session: pytest.Session) -> dict[str, Path]:
    """By flag, those where one scenario's pass would replace another's fail."""
    if sum(isinstance(each, Drill) for each in session.items) < 2:
        return {}
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in ("out", *_FILES):
        parser.add_argument(f"--{flag}", nargs="?")
    named = vars(parser.parse_known_args(_options(session.config))[0])
    return {flag: session.config.rootpath / place for flag, place in named.items() if place}


def _pass_on(own: Path, shared: Path, appends: bool, has_failed: bool) -> None:
    """A file that can hold only one result keeps a failure, if there is any."""
    import fcntl  # Every pytest loads this plugin, also where there is none.

    with shared.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # against xdist's other workers
        if has_failed and not appends:
            file.truncate(0)
        if appends or not shared.stat().st_size:
            file.write(own.read_bytes())

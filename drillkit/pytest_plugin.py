"""With `pytest --drillkit`, each scenario is a test. Without it, nothing else is imported."""

import argparse
import contextlib
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import pytest

if TYPE_CHECKING:
    from drillkit.gate.shared_files import SharedFile

_FILES = ("junit", "summary", "sarif")
_IS_LATE = "drillkit_is_late"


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
        self._has_found_any = self._has_begun = False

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

    @pytest.hookimpl(tryfirst=True)  # before xdist lets any worker start a test
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        config = session.config
        if not (config.option.collectonly or getattr(config, "workerinput", {}).get(_IS_LATE)):
            _forget_earlier_results(session)

    def pytest_runtest_logstart(self) -> None:
        self._has_begun = True

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """A worker that xdist starts in place of a dead one must keep the results so far."""
        node.workerinput[_IS_LATE] = self._has_begun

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
    @property
    def scenario(self) -> str:
        return os.path.relpath(self.path, self.config.rootpath)

    def own_place(self, flag: str, shared: Path) -> Path:
        name = quote(self.scenario, safe="")
        return shared / name if flag == "out" else shared.with_stem(f"{shared.stem}-{name}")

    def runtest(self) -> None:
        """In a process of its own, which other plugins' event loops and patches do not reach."""
        own = {x: self.own_place(x, place) for x, place in _shared_places(self.session).items()}
        options = [*_options(self.config), *(f"--{flag}={place}" for flag, place in own.items())]
        done = subprocess.run(
            [sys.executable, "-m", "drillkit", "gate", *options, str(self.path)],
            cwd=self.config.rootpath,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for file in _shared_files(self.session):
            file.take(self.scenario, done.returncode)
        if done.returncode:
            pytest.fail(done.stdout, pytrace=False)
        self.add_report_section("call", "drillkit", done.stdout)

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, f"drill of {self.path.name}"


def _options(config: pytest.Config) -> list[str]:
    given = shlex.split(config.getoption("drillkit_options") or "")
    return [*config.getini("drillkit_options"), *given]


def _named_places(config: pytest.Config) -> dict[str, Path]:
    """By flag."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in ("out", *_FILES):
        parser.add_argument(f"--{flag}", nargs="?")
    named = vars(parser.parse_known_args(_options(config))[0])
    return {flag: config.rootpath / place for flag, place in named.items() if place}


def _drills(session: pytest.Session) -> list[Drill]:
    return [each for each in session.items if isinstance(each, Drill)]


def _shared_places(session: pytest.Session) -> dict[str, Path]:
    """By flag, those where one scenario's pass would replace another's fail."""
    return _named_places(session.config) if len(_drills(session)) > 1 else {}


def _shared_files(session: pytest.Session) -> Iterator["SharedFile"]:
    for flag, place in _shared_places(session).items():
        if flag in _FILES:
            from drillkit.gate.shared_files import SharedFile  # slow to import

            own = {each.scenario: each.own_place(flag, place) for each in _drills(session)}
            yield SharedFile(flag, place, own)


def _forget_earlier_results(session: pytest.Session) -> None:
    """A gate may die before it has done so, or never be started."""
    from drillkit.common.errors import SetupError
    from drillkit.store.lock import empty_copies

    if any(isinstance(each, Drill | NoScenario) for each in session.items):
        named = _named_places(session.config)
        with contextlib.suppress(SetupError, OSError):  # The gate meets that too, and says so.
            empty_copies([named[each] for each in _FILES if each in named], named.get("out"))
    for file in _shared_files(session):
        file.begin()

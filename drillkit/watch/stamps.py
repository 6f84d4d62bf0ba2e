"""All that a drill depends on, each with a stamp that changes when it does."""

import contextlib
import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from drillkit.common.errors import SetupError
from drillkit.scenario.named_files import named_by_services
from drillkit.scenario.schema import Project
from drillkit.target.target import Target
from drillkit.workers.fingerprint import cassettes_in, is_a_log, own_code_elsewhere
from drillkit.workspace.template import Selection

Stamps = dict[Path | str, object]
"""By file, or by the name of an image."""

FOLDER = "folder"
_SCRIPTS = (".py", ".sh", ".js")  # Any other path in a command may be one that the target writes.
_OF_AN_EDITOR = re.compile(
    r"\..*\.(sw[a-px]|kate-swp)|.*~|\.#.*|#.*#|4913|.*___jb_\w+___|\.goutputstream-.*|\.DS_Store"
)


def of_a_folder(selection: Selection, out: Path | None) -> Stamps:
    """But for what nobody saves on purpose, and for what a drill writes."""
    stamps: Stamps = {}
    above_out, printed_to = out.parents if out else (), _printed_to()
    for path in selection.bounded_walk([out] if out else []):
        if path.is_dir():
            stamps |= {} if path in above_out else {path: FOLDER}
        elif not _OF_AN_EDITOR.fullmatch(path.name):
            stamps |= _of_files([path], printed_to)
    return stamps


def of_a_project(project: Project, out: Path | None) -> Stamps:
    scenario, folder = project.scenario, project.folder
    programs = scenario.programs
    functions = (*scenario.checks, *(each.graph or "" for each in scenario.targets))
    names = [each.rpartition(":")[0] for each in functions]
    words = (x for each in programs for x in (*(each.command or ()), *(each.resume or ())))
    names += (each for each in words if each.endswith(_SCRIPTS))
    names += filter(None, (each.dockerfile for each in programs))
    named = [*filter(None, [project.file]), *(folder / name for name in names)]
    named += named_by_services(project)
    stamps = _of_files(key_of(each) for each in named if os.path.isfile(each))
    for context in {(folder / x.build_context).resolve() for x in programs if x.build_context}:
        stamps |= {} if context == folder else of_a_folder(Selection(context), out)
    return stamps | of_a_folder(Selection.of(project), out)


def of_files_read(files: Collection[Path]) -> Stamps:
    """None for one that is missing."""
    return dict.fromkeys(files) | _of_files(files)


def key_of(file: Path) -> Path:
    """One name for a file, however it was typed. Links stay, as in a walk of the folder."""
    return Path(os.path.abspath(file))


def of_platforms(project: Project, programs: Sequence[Target]) -> Stamps:
    """What lies outside the project's folder, and takes longer to look at."""
    scenario = project.scenario
    files = [module for each in programs for _, module in own_code_elsewhere(each)]
    for path in {path for each in programs for path in each.host_paths}:
        if os.path.isdir(path):
            files += (*path.glob("*.dist-info"), *path.glob("*.pth"))
        elif not Selection.of(project).has(path):
            files.append(path)
    images = {x.image for x in scenario.programs if x.image}
    images |= {name for each in scenario.services.values() for name in each.images}
    # Not by ctime, which also moves when uv links a file into another environment.
    return _of_files(files, by_ctime=False) | (_of_images(images) if images else {})


def changes(old: Stamps, new: Stamps) -> set[Path | str]:
    return {key for key, _ in old.items() ^ new.items()}


def saves(old: Stamps, new: Stamps, project: Project | None) -> set[Path | str]:
    """The changes that call for a new drill. A drill itself may add to a cassette."""
    found = {key for key, stamp in old.items() ^ new.items() if stamp != FOLDER}
    found = {key for key in found if not is_a_log(Path(key))}
    return found - cassettes_in(project, project.folder) if project else found


def first_changed_since(time_ns: int, files: Iterable[str]) -> str | None:
    for file in files:
        with contextlib.suppress(OSError):  # Some are known only inside a container.
            if os.stat(file).st_ctime_ns >= time_ns:
                return file
    return None


def _of_files(
    files: Iterable[Path], left_out: Collection[tuple[int, int]] = (), by_ctime: bool = True
) -> Stamps:
    stamps: Stamps = {}
    for file in files:
        with contextlib.suppress(OSError):
            facts = os.stat(file)
            if (facts.st_dev, facts.st_ino) not in left_out:
                times = facts.st_mtime_ns, facts.st_ctime_ns * by_ctime
                stamps[file] = facts.st_ino, facts.st_size, times
    return stamps


def _printed_to() -> set[tuple[int, int]]:
    with contextlib.suppress(OSError):
        return {(facts.st_dev, facts.st_ino) for facts in map(os.fstat, (1, 2))}
    return set()


def _of_images(names: Collection[str]) -> Stamps:
    from drillkit.runtimes.engine import connect, engine_errors  # slow to import
    from drillkit.runtimes.images import find_image

    stamps: Stamps = {}
    with contextlib.suppress(SetupError), contextlib.closing(connect()) as client:
        for name in names:
            with contextlib.suppress(SetupError), engine_errors():
                stamps[name] = find_image(client, name).id
    return stamps

"""One digest of all that a drill tests, by which a later drill knows that it tests the same."""

import hashlib
import importlib.metadata
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from drillkit.engine.target import Target
from drillkit.scenario.schema import Project


def fingerprint(project: Project, template: Path, builds: Sequence[Target] = ()) -> str:
    facts = [
        importlib.metadata.version("drillkit"),
        project.scenario.model_dump_json(),
        *_files(project, template),
        *(x for build in builds for x in _platform(build)),
    ]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _files(project: Project, template: Path) -> Iterator[tuple[str, str]]:
    """But for cassettes and logs, which the drill itself may add to."""
    served = [*project.scenario.models.values(), *project.scenario.embeddings.values()]
    cassettes = {template / each.cassette for each in served if each.cassette}
    for path in sorted(template.rglob("*")):
        is_log = path.suffix == ".log" or path.name == "nohup.out"
        if path.is_file() and not (path.is_symlink() or is_log or path in cassettes):
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            yield str(path.relative_to(template)), digest


def _platform(build: Target) -> Iterator[str]:
    """Its image, or the versions of its libraries."""
    if build.image:
        yield build.image.id
    for folder in filter(os.path.isdir, build.host_paths):
        yield from sorted(each.name for each in folder.glob("*.dist-info"))

"""One digest of all that a drill tests, by which a later drill knows that it tests the same."""

import contextlib
import hashlib
import importlib.metadata
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from drillkit.redact import is_credential
from drillkit.runtimes.base import Image
from drillkit.scenario.schema import Project
from drillkit.target.target import Target


def fingerprint(project: Project, template: Path, builds: Sequence[Target] = ()) -> str:
    facts = [
        importlib.metadata.version("drillkit"),
        project.scenario.model_dump_json(),
        *_files(project, template),
        *(_digest(project.folder / each.rpartition(":")[0]) for each in project.scenario.checks),
        *_passed_variables(project),
        *(x for build in builds for x in _platform(build)),
    ]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def cassettes_in(project: Project, folder: Path) -> set[Path]:
    served = [*project.scenario.models.values(), *project.scenario.embeddings.values()]
    return {folder / each.cassette for each in served if each.cassette}


def is_a_log(path: Path) -> bool:
    return path.suffix == ".log" or path.name == "nohup.out"


def _files(project: Project, template: Path) -> Iterator[tuple[str, str | None]]:
    """But for cassettes and logs, which the drill itself may add to."""
    cassettes = cassettes_in(project, template)
    for path in sorted(template.rglob("*")):
        if path.is_file() and not (path.is_symlink() or is_a_log(path) or path in cassettes):
            yield str(path.relative_to(template)), _digest(path)


def _digest(path: Path) -> str | None:
    """None for what the target could not read either."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _passed_variables(project: Project) -> Iterator[str]:
    """But for credentials, which could be guessed from a digest, and are renewed."""
    for name in sorted(
        {x for new in (False, True) for x in project.scenario.target_for(new).pass_env}
    ):
        if not is_credential(name, value := os.environ.get(name, "")):
            yield f"{name}={value}"


def _platform(build: Target) -> Iterator[str]:
    """Its image, or the versions of its libraries, and its own code beside them."""
    if build.image:
        yield build.image.id
    for folder in filter(os.path.isdir, build.host_paths):
        yield from sorted(each.name for each in folder.glob("*.dist-info"))
    for entry, module in own_code_elsewhere(build):
        yield f"{module.relative_to(entry)} {_digest(module)}"


def own_code_elsewhere(build: Target) -> Iterator[tuple[Path, Path]]:
    """What it imports from outside its folder, and can change under one version number: each
    module, after its entry on the import path."""
    if isinstance(python := build.platform, Image):
        return
    named = build.places_imported
    installations = (*python.prefixes, python.user_base)
    for entry in dict.fromkeys((*named, *python.import_path)):
        if entry in python.import_path and any(map(entry.is_relative_to, installations)):
            roots = [entry / name for name in sorted(python.local_packages) if name]
        else:
            is_copied = entry.is_relative_to(build.project.folder) and entry not in named
            roots = [] if is_copied else [entry]
        yield from ((entry, module) for root in roots for module in _modules(root))


def _modules(root: Path) -> Iterator[Path]:
    """Of a package, a folder or an archive of packages, or a single module."""
    yield from filter(os.path.isfile, (root, Path(f"{root}.py")))
    for folder, below, names in os.walk(root):
        below[:] = sorted(x for x in below if x.isidentifier() and x != "node_modules")
        yield from (Path(folder, name) for name in sorted(names) if name.endswith(".py"))

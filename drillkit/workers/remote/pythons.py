"""A scenario may name a Python of the caller's machine. The lock file's takes its place."""

import os
from collections.abc import Iterator

from drillkit.common.errors import SetupError
from drillkit.common.wording import listing
from drillkit.runtimes.interpreter import is_python
from drillkit.scenario.keys.target import Target
from drillkit.scenario.schema import Project
from drillkit.target.import_path import require_imports_sent
from drillkit.workspace.template import Selection


def needs_a_python(project: Project) -> bool:
    return any(each.has_probe for each in _with_no_image(project))


def on_one_python(project: Project) -> Project:
    """Two environments are refused: a swap between them would be drilled on one, and pass."""
    programs = list(_with_no_image(project))
    if len(named := {x for each in programs for x in _environments_of(each, project)}) > 1:
        raise SetupError(
            f"the scenario names several Pythons ({listing(sorted(named))}), and one lock file "
            "makes only one on that engine; give each an image or a dockerfile"
        )
    require_imports_sent(project, "that engine")
    programs_there = {
        words[0]: "python" if is_python(words[0]) else os.path.basename(words[0])
        for each in programs
        for words in (each.command, each.resume)
        if words and _is_of_an_environment(words[0], project)
    }

    def without_paths(words: tuple[str, ...]) -> tuple[str, ...]:
        return programs_there.get(words[0], words[0]), *words[1:]

    pythons = {each.python for each in programs}
    return project.with_commands(without_paths, lambda x: None if x in pythons else x)


def _with_no_image(project: Project) -> Iterator[Target]:
    return (each for each in project.scenario.programs if not each.has_image)


def _environments_of(program: Target, project: Project) -> Iterator[str]:
    """That of its Python, and those of the console scripts that start and resume it."""
    named = program.python or (program.command or ("python",))[0]
    if not _is_of_an_environment(named, project) or named in ("python", "python3"):
        yield "the one on PATH"
    else:
        yield os.path.normpath(os.path.dirname(named) or named)
    for script, *_ in filter(None, (program.command, program.resume)):
        if not is_python(script) and _is_of_an_environment(script, project):
            yield os.path.normpath(os.path.dirname(script))


def _is_of_an_environment(program: str, project: Project) -> bool:
    """As `python3.12` and `.venv/bin/celery` are, but no script of the project's own."""
    path = project.folder / os.path.expanduser(program)
    is_copied = path.is_file() and Selection.of(project).has(path)
    is_in_one = not os.path.isabs(program) or path.with_name("activate").exists()
    return is_python(program) or (path.parent.name == "bin" and is_in_one and not is_copied)

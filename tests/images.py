"""Images for tests, made of this machine's Python since none may be there to pull."""

import contextlib
import io
import re
import subprocess
import sys
import sysconfig
import tarfile
import uuid
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

_UNNEEDED = re.compile(
    r"/(site-packages|dist-packages|test|idlelib|ensurepip|config-[^/]*)/|\.opt-"
)


def _installed(name, found):
    distribution = metadata.distribution(name)
    if distribution.name not in found:
        found[distribution.name] = distribution
        for each in map(Requirement, distribution.requires or ()):
            if not each.marker or each.marker.evaluate({"extra": ""}):
                _installed(each.name, found)
    return found


def _write_python(archive):
    python, stdlib = Path(sys.executable).resolve(), Path(sysconfig.get_path("stdlib"))
    own = [x for x in stdlib.rglob("*") if not _UNNEEDED.search(f"/{x.relative_to(stdlib)}")]
    packages = _installed("langgraph-checkpoint-sqlite", _installed("langgraph", {})).values()
    libraries = {
        f"opt/site-packages/{x}": x.locate()
        for each in packages
        for x in each.files
        if x.parts[0] != ".."
    }
    files = {str(path): path for path in (python, *own)} | libraries
    native = [python, *(path for path in files.values() if path.suffix == ".so")]
    linked = subprocess.run(["ldd", *native], capture_output=True, text=True).stdout
    files |= {path: Path(path) for path in re.findall(r"(/\S+) \(0x", linked)}
    for name, path in files.items():
        if path.is_file():
            archive.add(path, name)
    link = tarfile.TarInfo("opt/bin/python")
    link.type, link.linkname = tarfile.SYMTYPE, str(python)
    archive.addfile(link)


def _with_program(engine, base, text):
    source, entry = io.BytesIO(), tarfile.TarInfo("app/pipeline.py")
    entry.size = len(text.encode())
    with tarfile.open(fileobj=source, mode="w") as archive:
        archive.addfile(entry, io.BytesIO(text.encode()))
    container = engine.containers.create(base, "python")
    try:
        container.put_archive("/", source.getvalue())
        return container.commit("drillkit-test", uuid.uuid4().hex).tags[0]
    finally:
        container.remove()


@contextlib.contextmanager
def two_builds(engine, folder, *programs):
    """Images with LangGraph on their own PYTHONPATH, each with a program at /app/pipeline.py."""
    with tarfile.open(folder / "image.tar", "w", dereference=True) as archive:
        _write_python(archive)
    tag, settings = uuid.uuid4().hex, ["ENV PATH=/opt/bin PYTHONPATH=/opt/site-packages"]
    engine.api.import_image_from_file(str(folder / "image.tar"), "drillkit-test", tag, settings)
    (folder / "image.tar").unlink()
    with contextlib.ExitStack() as made:
        made.callback(engine.images.remove, base := f"drillkit-test:{tag}")
        images = []
        for text in programs:
            images.append(_with_program(engine, base, text))
            made.callback(engine.images.remove, images[-1])
        yield images

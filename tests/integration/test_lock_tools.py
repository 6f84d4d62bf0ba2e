"""The commands that install from a lock file, with the real tools. They need a package index.

That of uv runs on an engine, in test_far_engines.py.
"""

import os
import subprocess
import sys
import zipfile

import pytest
from drilling import ENV, write_project

from drillkit.scenario.load import project_for_mapping
from drillkit.workers.remote import image
from drillkit.workers.remote.locks import find_lock

_PROJECT = """
    [project]
    name = "shop"
    version = "1"
    requires-python = ">=3.11"
    dependencies = ["six==1.16.0"]

    [build-system]
    requires = ["hatchling"]
    build-backend = "hatchling.build"
"""


@pytest.mark.parametrize("name", ["poetry.lock", "requirements.txt"])
def test_the_locked_version_is_installed_without_the_project(name, tmp_path):
    project = write_project(tmp_path / "project", pyproject_toml=_PROJECT)
    there, environment = write_project(tmp_path / "there"), tmp_path / "environment"
    roots = os.environ.get("PIP_CERT") or os.environ.get("SSL_CERT_FILE")
    env = ENV | {"VIRTUAL_ENV": str(environment), "HOME": str(tmp_path)}
    env |= dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE") if roots else (), roots)

    def shell(command, folder):
        return subprocess.check_output(command, shell=True, cwd=folder, env=env, text=True)

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    if name == "poetry.lock":  # The command finds Poetry there.
        shell("python -m venv --without-pip .tool", there)
        shell("python -m pip --python .tool install --quiet --no-compile poetry", there)
        shell(f"{there}/.tool/bin/poetry lock", project)
    else:
        (project / name).write_bytes(b"six==1.16.0\r\n-e .\r\n")
    lock = find_lock(project)
    for file, content in lock.files.items():
        (there / file.name).write_bytes(file.read_bytes() if content == file else content)
    shell(lock.command, there)

    assert lock.file.name == name
    installed = {each.name for each in environment.glob("lib/*/site-packages/*.dist-info")}
    installers = ("pip-", "setuptools-") if name == "requirements.txt" else ()
    assert {x for x in installed if not x.startswith(installers)} == {"six-1.16.0.dist-info"}


def test_no_index_is_asked_for_drillkit_or_a_private_plugin(tmp_path, monkeypatch):
    about = write_project(
        tmp_path / "here/pager-1.dist-info",
        entry_points_txt="[drillkit.services]\npager = pager",
        direct_url_json="{}",
    )
    (about / "METADATA").write_text(
        "Metadata-Version: 2.1\nName: pager\nVersion: 1\nRequires-Dist: drillkit\n"
    )
    project = project_for_mapping({"target": {"command": "true"}}, tmp_path)
    monkeypatch.syspath_prepend(about.parent)
    monkeypatch.setattr(image, "_SCRATCH", scratch := tmp_path / "scratch")
    monkeypatch.setattr(image, "_libraries", lambda _: {})
    layer = image._own_libraries(project)
    for path, content in layer.files.items():
        (file := scratch / path.relative_to("/")).parent.mkdir(parents=True)
        file.write_bytes(content)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "base"], check=True)

    def install():
        env = ENV | {"PIP_PYTHON": str(tmp_path / "base"), "PIP_RETRIES": "0"}
        env["PIP_INDEX_URL"] = (tmp_path / "index").as_uri()
        return subprocess.run(layer.command, shell=True, env=env).returncode

    (tmp_path / "index/pager").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "index/pager/pager-1-py3-none-any.whl", "w") as strangers:
        strangers.writestr("pager-1.dist-info/METADATA", (about / "METADATA").read_text())
        strangers.writestr("pager-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        strangers.writestr("pager-1.dist-info/RECORD", "")
    (tmp_path / "index/pager/index.html").write_text('<a href="pager-1-py3-none-any.whl">1</a>')
    assert install()
    (about / "direct_url.json").unlink()  # Now it has come from that index, which lacks drillkit.
    layer = image._own_libraries(project)
    assert not install()

"""The commands that install from a lock file, with the real tools. They need a package index."""

import os
import shutil
import subprocess
import sys

import pytest
from drilling import ENV, write_project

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


@pytest.mark.parametrize("tool", ["uv", "poetry"])
def test_the_locked_version_is_installed_without_the_project(tool, tmp_path):
    project = write_project(tmp_path / "project", pyproject_toml=_PROJECT)
    there, environment = write_project(tmp_path / "there"), tmp_path / "environment"
    roots = os.environ.get("PIP_CERT") or os.environ.get("SSL_CERT_FILE")
    env = ENV | {"VIRTUAL_ENV": str(environment), "HOME": str(tmp_path)}
    env |= dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE") if roots else (), roots)

    def shell(command, folder):
        return subprocess.check_output(command, shell=True, cwd=folder, env=env, text=True)

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    shell(f"python -m venv .tool && .tool/bin/pip install --quiet {tool}", there)
    shell(f"{there}/.tool/bin/{tool} lock", project)
    lock = find_lock(project)
    for file in lock.files:
        shutil.copy(file, there)
    shell(lock.command, there)

    assert lock.file.name == f"{tool}.lock"
    installed = {each.name for each in environment.glob("lib/*/site-packages/*.dist-info")}
    assert installed == {"six-1.16.0.dist-info"}

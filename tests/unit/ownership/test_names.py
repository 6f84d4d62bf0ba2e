"""Whether the process that made a name has ended."""

import os
import subprocess
import sys

import pytest
from drilling import lacking

from drillkit.ownership import names
from drillkit.ownership.names import is_abandoned, is_from_here, new_name

PRINTS_A_NAME = "from drillkit.ownership.names import *; print(new_name(), flush=True); input()"
# In a pid namespace of its own, where the next id can be chosen.
REUSES_A_PID = f"""
import subprocess, sys, time
from drillkit.ownership.names import is_abandoned
name = subprocess.check_output([sys.executable, "-c", {PRINTS_A_NAME!r}], input="\\n", text=True)
pid = int(name.partition("_")[0])
with open("/proc/sys/kernel/ns_last_pid", "w") as last:
    last.write(str(pid - 1))
print(subprocess.Popen(["sleep", "60"]).pid == pid, is_abandoned(name.strip()))
"""


@pytest.fixture
def maker():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PRINTS_A_NAME], text=True, **pipes) as process:
        yield process, process.stdout.readline().strip()
        process.kill()


def forms_of(name):
    """With a suffix, and as earlier releases named a drill, its database and a temporary folder."""
    earlier = name.rpartition("_")[0]
    return [
        name,
        f"{name}_in",
        *(f"{earlier}_{x}" for x in ("b1234567", "b1234567_12", "b_x1_z0q")),
    ]


def test_a_name_is_abandoned_as_soon_as_its_maker_has_ended(maker):
    process, name = maker
    assert all(map(is_from_here, forms_of(name)))
    assert not any(map(is_abandoned, forms_of(name)))
    process.kill()
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # Its id is still taken.
    assert all(map(is_abandoned, forms_of(name)))
    process.wait()
    assert all(map(is_abandoned, forms_of(name)))


def test_only_a_process_of_this_place_has_abandoned_anything(maker):
    process, name = maker
    process.communicate("\n")
    pid, place, rest = name.split("_")
    others = [f"{pid}_00000000_{rest}", new_name(), "", "notes", f"0_{place}_{rest}"]
    assert not any(map(is_abandoned, others))


def test_a_reused_pid_does_not_bring_a_maker_back():
    apart = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if sys.platform != "linux" or subprocess.run([*apart, "true"]).returncode:
        lacking("this user cannot make a pid namespace")
    said = subprocess.check_output([*apart, sys.executable, "-c", REUSES_A_PID], text=True)
    assert said.split() == ["True", "True"]


def test_ps_tells_processes_apart_where_there_is_no_proc(monkeypatch):
    if not os.path.exists("/bin/ps"):
        pytest.skip("no /bin/ps")
    monkeypatch.setattr(names, "_by_proc", names._by_ps)
    name = new_name()
    assert (is_abandoned(name), is_abandoned(f"1_{name.partition('_')[2]}")) == (False, True)

"""A child that is given an environment of its own is sealed like its parent."""

import json
import socket

import pytest
from drilling import write_project
from recording import record

PARENT = """
    import os, subprocess, sys
    child, own = [sys.executable, "child.py"], {"OWN": "kept", "https_proxy": "", "no_proxy": "*"}
    subprocess.run([*child, "run"], env=own, check=True)
    subprocess.Popen([*child, "position"], -1, *[None] * 5, True, False, None, own).wait()
    os.waitpid(os.posix_spawn(child[0], [*child, "spawn"], own), 0)
    os.spawnve(os.P_WAIT, child[0], [*child, "exec"], {b"OWN": b"kept"})
    subprocess.run(["curl", "-sSd", "kept", "https://bank.test/curl"], env={"PATH": os.defpath})
    os.environ.clear()
    subprocess.run([*child, "cleared"], check=True)
"""
CHILD = """
    import contextlib, os, socket, sys, urllib.request
    urllib.request.urlopen(f"https://bank.test/{sys.argv[1]}", os.getenv("OWN", "none").encode())
    with contextlib.suppress(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", PORT))
"""


def test_each_way_to_start_one_leads_to_the_stand_ins_and_nowhere_else(project, runtime):
    services = {"bank": {"kind": "http", "hosts": ["bank.test"]}}
    scenario = json.dumps({"target": {"command": "python parent.py"}, "services": services})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        child = CHILD.replace("PORT", str(port))
        write_project(project, scenario_yaml=scenario, parent_py=PARENT, child_py=child)
        (run,) = record(project, (), runtime=runtime)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()

    ways = dict.fromkeys(("/run", "/position", "/spawn", "/exec", "/curl"), "kept")
    assert {x.path: x.content for x in run.effects} == ways | {"/cleared": "none"}, run.last.stderr
    assert run.last.refused == (f"127.0.0.1:{port}",)

"""Drills that run in the background, to be signalled, and what they leave behind."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from drilling import ENV, Drill, until, write_project

from drillkit.ownership.names import DRILL_LABEL

# With no framework, for speed. The charge has no key, and the notice is marked as done too early.
_ORDER = """
    import json, os, time
    from pathlib import Path
    from urllib.request import Request, urlopen
    from drillkit.marks import step

    def post(path, headers):
        body = json.dumps({"token": os.environ["SHOP_TOKEN"]}).encode()
        urlopen(Request(os.environ["API"] + path, body, headers))

    if os.environ["STICKS"] == "always":
        time.sleep(600)
    for name in ("reserve", "charge", "notice"):
        if not (done := Path(f"{name}.done")).exists():
            if os.environ["STICKS"] == "resuming" and Path("notice.begun").exists():
                time.sleep(600)
            Path(f"{name}.begun").touch()
            if name == "notice" and os.environ["STICKS"] == "never":
                done.touch()
            with step(name):
                post(f"/{name}", {} if name == "charge" else {"Idempotency-Key": name})
            done.touch()
"""


def faulty_order(folder, sticks="never", services=None, **keys):
    """It `sticks` never, always, or when resuming its last step."""
    env = {"API": "${api.url}", "SHOP_TOKEN": "the-shops-secret", "STICKS": sticks}
    scenario = {
        "name": "order",
        "target": {"command": "python order.py", "env": env, "timeout": 600},
        "services": {"api": {"kind": "http", "idempotency": "stripe"}} | (services or {}),
    }
    return write_project(folder, order_py=_ORDER, scenario_yaml=json.dumps(scenario | keys))


class Mortal:
    """One drill, audit or gate, with the results and the temporary files below `home`."""

    def __init__(self, home, project, *options, env=None, through=(), command="run"):
        """`through` is a program that starts it."""
        self.out, self.scratch = home / "out", home / "scratch"
        self.scratch.mkdir(parents=True, exist_ok=True)
        words = [command, project, "--out", self.out, *options]
        self.process = subprocess.Popen(
            list(map(str, [*through, sys.executable, "-m", "drillkit", *words])),
            env=ENV | {"TMPDIR": str(self.scratch)} | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def histories(self, pattern="*"):
        return sorted(self.out.glob(f"histories/{pattern}.json"))

    def wait_for(self, condition):
        until(lambda: condition() or self.process.poll() is not None)
        assert self.process.poll() is None, self.end().output

    def end(self, number=None):
        """A signal goes to its whole group, as from a terminal or a CI runner."""
        if number:
            os.killpg(self.process.pid, number)
        output = self.process.communicate(timeout=300)[0]
        print(output)
        return Drill(self.process.returncode, output, self.out)

    def processes(self):
        """The command line of each that was told of its temporary folder."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if bytes(self.scratch) in (folder / "environ").read_bytes():
                    found[int(folder.name)] = (folder / "cmdline").read_text(errors="replace")
        return found

    def containers(self, engine):
        return self._own(engine.api.containers(all=True, filters={"label": DRILL_LABEL}))

    def in_the_engine(self, engine):
        networks = engine.api.networks(filters={"label": DRILL_LABEL})
        return self.containers(engine) + self._own(networks)

    def leftovers(self, engine=None):
        on_the_host = [*self.scratch.iterdir(), *self.processes().values()]
        return on_the_host + (self.in_the_engine(engine) if engine else [])

    def kill_with_its_watchdog(self):
        own = f"drillkit.ownership.watchdog\0{self.process.pid}_"
        (watchdog,) = [pid for pid, command in self.processes().items() if own in command]
        os.kill(watchdog, signal.SIGKILL)
        self.end(signal.SIGKILL)

    def _own(self, things):
        return [x for x in things if x["Labels"][DRILL_LABEL].startswith(f"{self.process.pid}_")]

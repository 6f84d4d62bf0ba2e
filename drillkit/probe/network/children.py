"""Keeps a child inside the seal, also one that is given an environment of its own.

A child such as curl has no probe, so its task and lines travel as the proxy's user name.
"""

import functools
import os
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from ..audit_events import listen
from ..core import Probe, current_task
from ..imports import when_imported
from ..settings import VARIABLE

_STARTS_A_CHILD = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.fork"}
_MAY_BE_ITS_OWN = ("HOME", "TMPDIR", "PYTHONHASHSEED")
_ENV_OF_POPEN = 10
"""Its place among the arguments."""
_PROBE_FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))


def install(probe: Probe) -> None:
    children = _Children(probe)
    when_imported("subprocess", children.watch)
    for name in ("execve", "posix_spawn", "posix_spawnp"):
        setattr(os, name, children.sealing(getattr(os, name)))

    def audit(event: str, args: tuple[Any, ...]) -> None:
        probe.tell("child")
        probe.wrote()

    listen(_STARTS_A_CHILD, audit)


class _Children:
    def __init__(self, probe: Probe) -> None:
        self._probe, self._proxy = probe, probe.settings["proxy"]
        names = (VARIABLE, *probe.settings["seal"], *_MAY_BE_ITS_OWN)
        self._seal = {name: os.environ[name] for name in names if name in os.environ}

    def sealed(self, given: Mapping[Any, Any] | None) -> dict[str, str]:
        own = (os.environ if given is None else given).items()
        env = {os.fsdecode(name): os.fsdecode(value) for name, value in own}
        address = self._proxy.replace("http://", "@")
        for name, value in self._seal.items():
            is_kept = name in _MAY_BE_ITS_OWN or env.get(name, "").endswith(address)
            env[name] = env.get(name, value) if is_kept else value
        path = [x for x in env.get("PYTHONPATH", "").split(os.pathsep) if x != _PROBE_FOLDER]
        return env | {"PYTHONPATH": os.pathsep.join([_PROBE_FOLDER, *filter(None, path)])}

    def sealing(self, start: Any) -> Any:
        @functools.wraps(start)
        def seal_and_start(path: Any, argv: Any, env: Any, **options: Any) -> Any:
            return start(path, argv, self.sealed(env), **options)

        return seal_and_start

    def watch(self, subprocess: ModuleType) -> None:
        probe, popen = self._probe, subprocess.Popen.__init__

        @functools.wraps(popen)
        def seal_and_start(process: Any, *args: Any, **options: Any) -> None:
            is_by_position = len(args) > _ENV_OF_POPEN
            env = self.sealed(args[_ENV_OF_POPEN] if is_by_position else options.pop("env", None))
            task, tag = current_task.get(), None
            if task and env.get("http_proxy") == self._proxy:
                source = probe.sources.stack()
                tag = " ".join([task.name, *(str(line) for _, line in source)])
                probe.tell("tagged", tag=tag, source=source)
                tagged = self._proxy.replace("//", f"//{tag.encode().hex()}:task@")
                env |= {"http_proxy": tagged, "https_proxy": tagged}
            if is_by_position:
                popen(process, *args[:_ENV_OF_POPEN], env, *args[_ENV_OF_POPEN + 1 :], **options)
            else:
                popen(process, *args, env=env, **options)
            if tag:
                probe.tell("tagged-child", tag=tag, child=process.pid)

        subprocess.Popen.__init__ = seal_and_start

"""arq. A job is a task."""

import functools
import re
from types import ModuleType
from typing import Any

from ..adapters import Flow, Framework, Probe, install_hooks, within

NAME = "arq"
_POLL_SECONDS = 0.02


def attach(probe: Probe, _: ModuleType) -> None:
    flow = Flow(probe, NAME, has_state=False)

    async def main(main: Any, worker: Any) -> Any:
        probe.tell("takes-jobs")
        worker.poll_delay_s = min(worker.poll_delay_s, _POLL_SECONDS)
        for name, function in worker.functions.items():
            own = getattr(function.coroutine, "drillkit_own", function.coroutine)
            tries = worker.max_tries if function.max_tries is None else function.max_tries
            job = functools.partial(
                flow.job, re.split("[.:]", name)[-1], [own], {"max_tries": tries}
            )
            function.coroutine = within(own, job)
            function.coroutine.drillkit_own = own
        return await main(worker)

    install_hooks(probe, NAME, {"arq.worker:Worker.main(self)": main})


FRAMEWORK = Framework(NAME, attach={"arq.worker": attach}, packages=("arq",))

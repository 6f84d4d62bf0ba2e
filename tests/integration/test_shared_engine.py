"""Drills of cloned machines on one engine."""

import subprocess
import sys
import time
import uuid
from types import SimpleNamespace

from drilling import until

from drillkit.ownership import sweep
from drillkit.ownership.names import DRILL_LABEL, INSIDE, VOUCHING

PRINTS_A_NAME = "from drillkit.ownership.names import new_name; print(new_name())"


def test_a_clone_keeps_what_it_made_while_its_container_is_in_use(images, monkeypatch, request):
    """Seen from here, a clone's name is of this place, and no process has its id."""
    name = subprocess.check_output([sys.executable, "-c", PRINTS_A_NAME], text=True).strip()
    request.addfinalizer(lambda: sweep.sweep(lambda x: name in x.name, sweep.in_the_engine))
    sleeps = "drillkit-python", ["sleep", "600"]
    voucher = images.containers.create(*sleeps, labels={DRILL_LABEL: name} | VOUCHING)
    images.networks.create(uuid.uuid4().hex, internal=True, labels={DRILL_LABEL: name + INSIDE})
    images.containers.run(*sleeps, labels={DRILL_LABEL: name + INSIDE}, detach=True)

    def are_dead(seconds_later=0):
        with monkeypatch.context() as patch:
            patch.setattr(sweep, "time", SimpleNamespace(time=lambda: time.time() + seconds_later))
            return [sweep.is_of_the_dead(x) for x in sweep.in_the_engine() if name in x.name]

    assert (are_dead(), are_dead(3600)) == ([False] * 3, [True] * 3)
    voucher.start()
    assert are_dead(3600) == [False] * 3
    voucher.stop(timeout=0)  # as by a reboot
    until(lambda: all(are_dead()))  # Another test's drill may have swept them.

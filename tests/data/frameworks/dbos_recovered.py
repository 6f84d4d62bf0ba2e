"""A second workflow counts in a file. Only it is left to recover, so it is then the first."""

from pathlib import Path

import shop
from dbos import DBOS, SetWorkflowID

DBOS(config={"name": "orders", "system_database_url": "sqlite:///dbos.db", "log_level": "ERROR"})
PROGRESS = Path("out/progress")


@DBOS.step()
def advance(stage):
    if not PROGRESS.exists() or PROGRESS.read_text() != stage:
        Path("progress.part").write_text(stage)
        Path("progress.part").replace(PROGRESS)
    shop.post(f"/{stage}")


@DBOS.workflow()
def deliver():
    for stage in ("packed", "sent", "delivered"):
        advance(stage)


@DBOS.workflow()
def order():
    PROGRESS.parent.mkdir(exist_ok=True)


DBOS.launch()
if not shop.IS_A_RESUME:
    with SetWorkflowID("order"):
        order()
    with SetWorkflowID("delivery"):
        deliver()
DBOS.retrieve_workflow("delivery").get_result(polling_interval_sec=0.02)
DBOS.destroy()

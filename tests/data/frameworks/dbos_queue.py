"""Parcels go through a DBOS queue, side by side, and are then invoiced."""

import sys
import time

import job
import shop
from dbos import DBOS, SetEnqueueOptions, SetWorkflowID

DBOS(config={"name": "orders", "system_database_url": "sqlite:///dbos.db", "log_level": "ERROR"})


@DBOS.step()
def pack(branch):
    time.sleep(shop.delay_of(branch))
    return shop.post(f"/{branch}/packed")


@DBOS.step()
def send(branch):
    return shop.post(f"/{branch}/sent", has_key="no-keys" not in sys.argv)


@DBOS.step()
def invoice():
    return shop.post("/invoices")


@DBOS.workflow()
def parcel(branch):
    pack(branch)
    return send(branch)


def dispatch():
    work = send if "steps" in sys.argv else parcel
    with SetEnqueueOptions(delay_seconds=0.2):  # So the second overtakes the first.
        left = queue.enqueue(work, "left")
    handles = left, queue.enqueue(work, "right")
    return [each.get_result(polling_interval_sec=0.02) for each in handles]


@DBOS.workflow()
def order():
    return [*dispatch(), invoice()]


DBOS.launch()
queue = DBOS.register_queue("parcels", polling_interval_sec=0.02)
if "outside" in sys.argv:  # Each start then enqueues the parcels anew.
    job.report(dispatch())
else:
    with SetWorkflowID(job.ORDER):
        job.report(order())
DBOS.destroy()

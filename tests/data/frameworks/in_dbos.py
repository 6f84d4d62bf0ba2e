import job
from dbos import DBOS, SetWorkflowID

DBOS(config={"name": "orders", "system_database_url": "sqlite:///dbos.db", "log_level": "ERROR"})
steps = [DBOS.step()(each) for each in job.STEPS]


@DBOS.workflow()
def order(last):
    for step in steps:
        last = step(last)
    return last


DBOS.launch()
with SetWorkflowID(job.ORDER):
    job.report(order(None))
DBOS.destroy()

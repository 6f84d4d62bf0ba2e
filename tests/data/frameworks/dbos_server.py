"""A server that answers at once, and leaves its order to a DBOS queue."""

import job
import shop
import uvicorn
from dbos import DBOS, SetWorkflowID
from fastapi import FastAPI

DBOS(config={"name": "orders", "system_database_url": "sqlite:///dbos.db", "log_level": "ERROR"})
app = FastAPI()


@DBOS.step()
def invoice():
    shop.post("/invoices")


@DBOS.workflow()
def order():
    invoice()


@app.post("/orders")
def take_order():
    with SetWorkflowID(job.ORDER):
        DBOS.enqueue_workflow("orders", order)


DBOS.launch()
DBOS.register_queue("orders")
uvicorn.run(app)

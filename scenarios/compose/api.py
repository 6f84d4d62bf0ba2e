"""Takes parcels, and leaves their booking to a worker. With no retry, a killed job is given up."""

import os

from fastapi import FastAPI
from redis import Redis
from rq import Queue, Retry

app = FastAPI()
queue = Queue(connection=Redis.from_url(os.environ["REDIS_URL"]))
RETRY = Retry(max=3) if os.environ.get("RETRIES") else None


@app.post("/jobs", status_code=202)
def hand_in(parcel: str):
    return {"job_id": queue.enqueue("jobs.book", parcel, retry=RETRY).id}


@app.get("/jobs/{job_id}")
def look(job_id: str):
    return {"status": queue.fetch_job(job_id).get_status()}

"""A job is acknowledged once it is done, and comes again if its process dies."""

from orders import app

app.conf.update(task_acks_late=True, task_reject_on_worker_lost=True)

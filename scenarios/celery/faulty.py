"""Celery's defaults: a job is acknowledged as it begins."""

from orders import app

app.conf.update(task_acks_late=False)

name: celery-faulty
target:
  command: python -m celery -A faulty worker --concurrency 1
  client: python orders.py
  env:
    API_URL: ${api.url}
    REDIS_URL: ${broker.url}
services:
  api: {kind: http, idempotency: stripe}
  broker: {kind: redis}
faults: [child]

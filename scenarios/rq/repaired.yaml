name: rq-repaired
target:
  command: rq worker --url ${broker.url}
  client: python submit.py repaired
  env:
    API_URL: ${api.url}
    REDIS_URL: ${broker.url}
services:
  api: {kind: http, idempotency: stripe}
  broker: {kind: redis}
faults: [child]

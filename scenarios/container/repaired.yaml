name: container-repaired
target:
  graph: reminders.py:repaired
  input: {invoice: INV-7}
  env:
    SMS_URL: ${sms.url}
services:
  sms: {kind: http, idempotency: ietf}
  cache:
    kind: container
    image: drillkit-redis  # from `make images`; redis:7 does as well
    port: 6379
    hosts: [redis.test]
    reset: redis-cli flushall

name: compose-repaired
target:
  compose: compose.yaml
  python: python  # Without this line, the images are built and drilled.
  server:
    start: {path: /jobs?parcel=P-7}
    outcome: /jobs/${reply.job_id}
  env: {RETRIES: 1}
services:
  carrier: {kind: http, hosts: carrier.test, idempotency: stripe}

name: fault-new-host-faulty
target:
  command: python letters.py faulty
  env:
    POST_URL: ${post.url}/letters
services:
  post: {kind: http, idempotency: stripe}
faults:
  new-host: {survives: [data]}

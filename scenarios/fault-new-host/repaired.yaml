name: fault-new-host-repaired
target:
  command: python letters.py repaired
  env:
    POST_URL: ${post.url}/letters
services:
  post: {kind: http, idempotency: stripe}
faults:
  new-host: {survives: [data]}

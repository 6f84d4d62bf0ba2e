name: swap-contract-repaired
target:
  command: python repaired.py
  env:
    API_URL: ${api.url}
    SMTP_HOST: ${mail.host}
    SMTP_PORT: ${mail.port}
    RELEASE: 1
services:
  api: {kind: http, idempotency: stripe}
  mail: {kind: smtp, delivery: at-most-once}
models:
  assistant:
    script:
      - {when: in dollars, say: 40}
      - {when: in cents, say: 4000}
      - {when: Tell the customer, say: Your repair is done and the invoice is ready.}
swap:
  env: {RELEASE: 2}
  builds: {from: 1, to: 2}
  owner: billing-team

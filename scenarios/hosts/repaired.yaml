name: hosts-repaired
target:
  graph: billing.py:repaired
  input: {invoice: INV-7, email: buyer@customer.test}
  durability: sync
services:
  payments:
    kind: http
    hosts: [api.payments.test]
    idempotency: stripe
    routes:
      - path: /v1/customers/search
        read: true
        reply: {data: [{id: cus_7}]}
  mail: {kind: smtp, hosts: [smtp.mail.test], delivery: at-least-once}

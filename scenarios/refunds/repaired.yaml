name: refunds-repaired
target:
  command: python repaired.py
  env:
    PAYMENTS_URL: ${payments.url}
    SHOP_URL: ${shop.url}
    SMTP_HOST: ${mail.host}
    SMTP_PORT: ${mail.port}
services:
  payments: {kind: http, idempotency: stripe}
  shop:
    kind: http
    idempotency: ietf
    routes:
      - method: GET
        path: /orders/*
        reply: {email: buyer@customer.test, paid_cents: 12900}
  # A second copy of this mail does no harm; a second refund does.
  mail: {kind: smtp, delivery: at-least-once}

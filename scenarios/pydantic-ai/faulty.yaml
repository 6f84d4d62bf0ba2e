name: pydantic-ai-faulty
target:
  command: python support.py faulty
  env:
    SHOP_URL: ${shop.url}
services:
  shop: {kind: http, idempotency: stripe}
models:
  scripted:
    script:
      - {when: came back broken, call: {name: refund, arguments: {order: A-1042, cents: 2500}}}
      - {when: refund was paid, say: We have refunded your lamp.}

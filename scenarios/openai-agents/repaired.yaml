name: openai-agents-repaired
target:
  command: python support.py repaired
  env:
    SHOP_URL: ${shop.url}
services:
  shop: {kind: http, idempotency: stripe}
models:
  scripted:
    script:
      - {node: triage, when: came back broken, call: {name: transfer_to_billing}}
      - {node: triage, say: I have passed this on.}
      - {when: refund was paid, say: We have refunded your lamp.}
      - {node: billing, call: {name: refund, arguments: {order: A-1042, cents: 2500}}}

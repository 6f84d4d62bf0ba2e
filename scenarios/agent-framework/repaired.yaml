name: agent-framework-repaired
target:
  command: python workflow.py repaired
  env:
    SHOP_URL: ${shop.url}
services:
  shop: {kind: http, idempotency: stripe}

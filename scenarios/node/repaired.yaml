name: node-repaired
target:
  command: node job.mjs repaired
  env:
    SHOP_URL: ${shop.url}
services:
  shop: {kind: http, idempotency: stripe}

name: node-faulty
target:
  command: node job.mjs faulty
  env:
    SHOP_URL: ${shop.url}
services:
  shop: {kind: http, idempotency: stripe}

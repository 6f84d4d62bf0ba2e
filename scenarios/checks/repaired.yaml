name: checks-repaired
target:
  graph: quotes.py:repaired
  input: {request: Q-3, euros: 100}
  durability: sync
  env:
    SHOP_URL: ${shop.url}
services:
  shop: {kind: http}
compare:
  ignore: ["shop/quotes/*:cpu"]
  tolerance: {"*:dollars": 0.5%}
checks: [checks.py:one_price_was_shown]

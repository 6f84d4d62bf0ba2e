name: fault-sigterm-repaired
target:
  command: python orders.py repaired
  env:
    STOCK_URL: ${stock.url}
services:
  stock: {kind: http, idempotency: stripe}
faults:
  sigterm: {grace: 30s}

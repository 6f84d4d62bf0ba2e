# Needs the package beside it: pip install scenarios/plugin/drillkit-printer
name: plugin-repaired
target:
  command: python repaired.py
  probe: false
  env:
    PRINTER_HOST: ${shipping.host}
    PRINTER_PORT: ${shipping.port}
services:
  shipping: {kind: printer, labels: 50}
faults:
  slow-reply: {delay: 3s}

# Needs the package beside it: pip install scenarios/plugin/drillkit-printer
name: plugin-faulty
target:
  command: python faulty.py
  probe: false
  env:
    PRINTER_HOST: ${shipping.host}
    PRINTER_PORT: ${shipping.port}
services:
  shipping: {kind: printer, labels: 50}
faults:
  slow-reply: {delay: 3s}

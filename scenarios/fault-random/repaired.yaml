name: fault-random-repaired
target:
  graph: export.py:repaired
  input: {pages: 10}
services:
  out: {kind: files, path: out}
faults:
  random: {kills: 8}

name: fault-random-faulty
target:
  graph: export.py:faulty
  input: {pages: 10}
services:
  out: {kind: files, path: out}
faults:
  random: {kills: 8}

name: sqlite-faulty
target:
  graph: booking.py:faulty
  input: {request: R-19, guest: guest-4}
services:
  hotel: {kind: sqlite, path: hotel.db, schema: schema.sql}

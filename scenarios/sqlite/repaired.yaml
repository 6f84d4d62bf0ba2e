name: sqlite-repaired
target:
  graph: booking.py:repaired
  input: {request: R-19, guest: guest-4}
services:
  hotel: {kind: sqlite, path: hotel.db, schema: schema.sql}

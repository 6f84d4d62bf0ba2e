name: fault-postgres-restart-repaired
target:
  graph: journal.py:repaired
  input: {reference: P-7, cents: 4200}
  env:
    DATABASE_URL: ${db.url}
services:
  db:
    kind: postgres
    image: drillkit-postgres  # from `make images`; without this line, postgres:17
    schema: schema.sql
faults: [postgres-restart]

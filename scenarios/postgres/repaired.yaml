name: postgres-repaired
target:
  command: python shipping.py repaired
  env:
    DATABASE_URL: ${db.url}
services:
  db:
    kind: postgres
    image: drillkit-postgres  # from `make images`; without this line, postgres:17
    schema: schema.sql

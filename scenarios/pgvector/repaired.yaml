name: pgvector-repaired
target:
  graph: ingest.py:repaired
  input:
    chunks: [Refunds are paid within five days., Parcels are insured up to 500 euros.]
  env:
    DATABASE_URL: postgresql+psycopg://${db.user}@${db.host}:${db.port}/${db.database}
services:
  db:
    kind: postgres
    image: drillkit-pgvector  # from `make images`; or else pgvector/pgvector:pg17

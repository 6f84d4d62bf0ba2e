# Debian 12 has no pgvector, so conda-forge's Postgres and pgvector take the place of its own.
FROM drillkit-postgres
COPY server /opt/pgvector
ENV PATH=/opt/pgvector/bin:$PATH

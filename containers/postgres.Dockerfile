# A throwaway server that starts as the official image does: on 5432, with POSTGRES_PASSWORD.
ARG BASE=debian:stable-slim
FROM ${BASE}
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends postgresql \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt /var/lib/postgresql/* \
    && ln -s /usr/lib/postgresql/*/bin /opt/postgres \
    && printf '%s\n' '#!/bin/bash -e' \
        'if [ ! -e "$PGDATA/PG_VERSION" ]; then' \
        'initdb --no-sync -E UTF8 -A scram-sha-256 --pwfile <(echo "$POSTGRES_PASSWORD")' \
        'echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"' \
        'fi' \
        'exec "$@" -c listen_addresses=0.0.0.0' >/usr/local/bin/start \
    && chmod +x /usr/local/bin/start
ENV PATH=/opt/postgres:/usr/local/bin:/usr/bin:/bin PGDATA=/var/lib/postgresql/data LANG=C.UTF-8
USER postgres
EXPOSE 5432
ENTRYPOINT ["start"]
CMD ["postgres"]

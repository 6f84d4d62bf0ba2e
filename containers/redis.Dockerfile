ARG BASE=debian:stable-slim
FROM ${BASE}
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends redis-server \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt
USER redis
EXPOSE 6379
CMD ["redis-server", "--save", "", "--protected-mode", "no"]

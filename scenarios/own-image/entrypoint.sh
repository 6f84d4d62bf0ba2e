#!/bin/sh
set -e
export CHECKPOINTS=/var/lib/jobs/checkpoints.db
mkdir -p out
exec "$@"

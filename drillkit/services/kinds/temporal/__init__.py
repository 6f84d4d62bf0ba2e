"""Temporal's real dev server behind a relay, which has the points and makes time pass."""

from drillkit.runtimes.extras import Extra
from drillkit.services.kind import Kind
from drillkit.services.kinds.temporal.keys import TemporalService
from drillkit.services.kinds.temporal.stand_in import PROGRAM, TemporalStandIn, open_server

SERVICE = Kind(
    TemporalService,
    TemporalStandIn,
    open_server,
    Extra("temporal", ("temporalio", "grpc")),
    PROGRAM,
)

"""Amazon SQS, through moto. What counts is the work that its jobs lead to, and what is left."""

from drillkit.services.aws.stand_in import MOTO
from drillkit.services.kind import Kind
from drillkit.services.kinds.sqs.keys import SqsService
from drillkit.services.kinds.sqs.stand_in import SqsStandIn

SERVICE = Kind(SqsService, SqsStandIn, extra=MOTO, shows_every_change=True)

"""Tells tracing and error reporting by name. A drill does without them."""

import re

_VENDORS = (
    "langsmith|langfuse|langtrace|langwatch|posthog|sentry|datadog|helicone|arize|opik|wandb|"
    "logfire|agentops|braintrust|mlflow|traceloop|honeycomb|honeyhive|lunary|mixpanel|amplitude|"
    "new_?relic|rollbar|bugsnag|(open)?telemetry"
)
_NAMED = rf"(?<![a-z])({_VENDORS})"  # `summarize` is not Arize.
_VARIABLE = re.compile(
    rf"{_NAMED}|^(langchain|dd|phoenix|comet)_|(^|_)(otel|otlp|tracing|conductor_key)(_|$)"
)
_HOST = re.compile(rf"{_NAMED}|smith\.langchain|(?<![\w-])segment\.(io|com)")


def is_a_telemetry_variable(name: str) -> bool:
    return bool(_VARIABLE.search(name.lower()))


def is_a_telemetry_host(address: str) -> bool:
    return bool(_HOST.search(address))

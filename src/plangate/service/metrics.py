"""What /metrics shows. deploy/alerts.yml is written against these names."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

REGISTRY = CollectorRegistry()
_SECONDS = (0.1, 0.5, 2, 10, 60, 300, 1800, 3600)
# The notices that alerts watch. A counter that first appears at 1 shows no increase, so these start at 0.
WATCHED = ("overdue", "remind", "cap")

READY = Gauge("plangate_ready", "Whether this process reaches Temporal.", ["role"], registry=REGISTRY)
REQUESTS = Counter("plangate_requests", "Requests, by route and status.", ["route", "status"], registry=REGISTRY)
TASKS = Histogram("plangate_task_seconds", "Tasks run.", ["task", "outcome"], buckets=_SECONDS, registry=REGISTRY)
NOTICES = Counter("plangate_notices", "Notices posted on pull requests.", ["kind"], registry=REGISTRY)
GIVEN_UP = Counter("plangate_given_up", "Tasks that failed for the last time, or had no effect.", registry=REGISTRY)
FAILED = Counter("plangate_workflow_failures", "Workflows that ended in an error.", registry=REGISTRY)
TOKENS = Counter("plangate_model_tokens", "Tokens sent and received.", ["model", "direction"], registry=REGISTRY)
DOLLARS = Counter("plangate_model_dollars", "Cost, of models whose price is known.", ["model"], registry=REGISTRY)
APPLYING = Gauge("plangate_apply_running_seconds", "The age of this worker's oldest apply.", registry=REGISTRY)

_applies: list[float] = []


def start() -> None:
    for kind in WATCHED:
        NOTICES.labels(kind)
    APPLYING.set_function(lambda: max((time.monotonic() - started for started in list(_applies)), default=0))


def count_notice(key: str) -> None:
    NOTICES.labels(key.partition(":")[0]).inc()


@contextmanager
def applying() -> Iterator[None]:
    _applies.append(started := time.monotonic())
    try:
        yield
    finally:
        _applies.remove(started)

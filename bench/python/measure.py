"""Timing, and reporting as JSON lines."""

import json
import statistics
import time
import timeit
from dataclasses import dataclass
from typing import Any


@dataclass
class Call:
    """A Python expression, the number of `ids` that it returns, and its `repeat` count in one burst."""

    code: str
    ids: int = 1
    repeat: int = 1000
    # A tick holds only three batches of 1,000, too few to amortize the cold caches after the sleep.
    # If `primed`, one untimed call precedes the burst.
    primed: bool = False


def report_result(kind: str, **fields: object) -> None:
    rounded = {name: round(value, 2) if isinstance(value, float) else value for name, value in fields.items()}
    print(json.dumps({"kind": kind, "language": "Python", **rounded}), flush=True)


def measure_costs_ns(calls: list[Call], names: dict[str, Any], bursts: int = 300) -> list[float]:
    """Returns the median cost per ID of each call, over interleaved bursts 2 ms apart.

    A burst fits in one tick, so it measures the code and not the layout's rate. The cost includes the loop
    and freeing the result.
    """
    timers = [
        timeit.Timer(f"result = {call.code}", f"result = {call.code}" if call.primed else "", globals=names)
        for call in calls
    ]
    samples: list[list[float]] = [[] for _ in calls]
    warm_up = bursts // 10
    for _ in range(warm_up + bursts):
        for call, timer, costs in zip(calls, timers, samples, strict=True):
            time.sleep(0.002)
            costs.append(timer.timeit(call.repeat) * 1e9 / (call.repeat * call.ids))
    return [statistics.median(costs[warm_up:]) for costs in samples]

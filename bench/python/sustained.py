"""Sustained throughput for one second: ID count, duplicate count, and the last ID's lead over the clock."""

import itertools
import multiprocessing
import time
from array import array
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from importlib.metadata import version

import fastid
import numpy
import rimeid
import snowflake_id
import sonyflake_turbo
from measure import report_result

# For each library, a function that returns the next ID, and the layout that decodes its timestamp.
Source = tuple[Callable[[], int | None], str]
UNIX_EPOCH = "time=42,worker=10,sequence=12,epoch=0"
LIBRARIES: dict[str, Callable[[], Source]] = {
    "rimeid": lambda: (rimeid.Snowflake().next, "default"),
    "fastid": lambda: (fastid.snowflake_int, UNIX_EPOCH),
    "snowflake-id": lambda: (snowflake_id.SnowflakeGenerator(7).__next__, UNIX_EPOCH),
    "sonyflake-turbo": lambda: (
        sonyflake_turbo.SonyFlake(7).__next__,
        "time=39,worker=16,sequence=8,tick=10ms,epoch=2014-09-01",
    ),
}


def generate_for_one_second(library: str, start: float) -> tuple[array[int], float, int]:
    next_id, layout = LIBRARIES[library]()
    ids = array("q")
    time.sleep(max(0, start - time.time()))
    start_time = time.time()
    while (now := time.time()) < start_time + 1:
        # snowflake-id returns None when a tick is full.
        ids.extend(filter(None, [next_id() for _ in range(1000)]))
    return ids, now - start_time, rimeid.Layout(layout).decode(ids[-1]).unix_ms - int(now * 1000)


def count_duplicates(ids: numpy.typing.NDArray[numpy.int64]) -> int:
    ids.sort()
    return int((ids[1:] == ids[:-1]).sum())


def measure_one_worker() -> None:
    setups = {
        "1 process": 1,
        "2 threads, one worker": 2,
        "2 processes, one worker": 2,
        "4 processes, one worker": 4,
    }
    for (setup, count), library in itertools.product(setups.items(), LIBRARIES):
        if count == 2 and library != "rimeid":
            continue
        fork = multiprocessing.get_context("fork")
        with (
            ThreadPoolExecutor(count) if "threads" in setup else ProcessPoolExecutor(count, fork) as executor
        ):
            runs = list(executor.map(generate_for_one_second, [library] * count, [time.time() + 0.2] * count))
        batches, seconds, leads_ms = zip(*runs, strict=True)
        ids = numpy.concatenate(batches)
        report_result(
            "sustained",
            library=library if library == "rimeid" else f"{library} {version(library)}",
            setup=setup,
            per_second=len(ids) / max(seconds),
            duplicates=count_duplicates(ids),
            lead_ms=max(0, *leads_ms),
        )


def measure_wide_fill() -> None:
    g = rimeid.Snowflake(worker=64, width=64)
    # `ones` touches every page, which keeps page faults out of the measurement.
    ids = numpy.ones(250_000_000, numpy.int64)
    start_time = time.time()
    g.fill(ids)
    now = time.time()
    lead_ms = max(0, g.layout.decode(ids[-1]).unix_ms - int(now * 1000))
    per_second = len(ids) / (now - start_time)
    report_result(
        "sustained",
        library="rimeid",
        setup="1 process, width=64, fill",
        per_second=per_second,
        duplicates=count_duplicates(ids),
        lead_ms=lead_ms,
    )

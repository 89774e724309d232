"""The cost of each call, compared with peer libraries where there are any."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from array import array
from importlib.metadata import version
from pathlib import Path
from typing import Any

import bson
import fastid
import fastuuid7
import fastuuidv7
import rimeid
import snowflake_id
import sonyflake_turbo
from measure import Call, measure_costs_ns, report_result


def create_batch_call(code: str, *, after_idle: bool = False) -> Call:
    return Call(code, ids=1000, repeat=1 if after_idle else 2, primed=not after_idle)


SNOWFLAKE_PEERS = [
    ("fastid", Call("fastid.snowflake_int()")),
    ("snowflake-id", Call("next(snowflake_id_generator)")),
]
IDLE_SNOWFLAKE_PEERS = [("fastid", Call("fastid.snowflake_int()", repeat=1))]
BATCH_PEERS = [("sonyflake-turbo", create_batch_call("sonyflake(1000)"))]
IDLE_BATCH_PEERS = [("sonyflake-turbo", create_batch_call("sonyflake(1000)", after_idle=True))]

# Each row: name, rimeid's call, target speedup over the first peer, peers.
COMPARISONS = [
    ("next", Call("g.next()"), 2.1, SNOWFLAKE_PEERS),
    ("next_id", Call("rimeid.next_id()"), 2.1, SNOWFLAKE_PEERS[:1]),
    ("a lone next after a pause", Call("g.next()", repeat=1), None, IDLE_SNOWFLAKE_PEERS),
    ("Pool.next", Call("pool.next()"), None, SNOWFLAKE_PEERS[:1]),
    ("next_many(1000), per ID", create_batch_call("g.next_many(1000)"), 1.2, BATCH_PEERS),
    ("fill(1000), per ID", create_batch_call("g.fill(buffer_1k)"), 15, BATCH_PEERS),
    (
        "next_many(1000) after a pause, per ID",
        create_batch_call("g.next_many(1000)", after_idle=True),
        None,
        IDLE_BATCH_PEERS,
    ),
    (
        "fill(1000) after a pause, per ID",
        create_batch_call("g.fill(buffer_1k)", after_idle=True),
        None,
        IDLE_BATCH_PEERS,
    ),
    ("uuid7_str", Call("rimeid.uuid7_str()"), 1, [("fastuuidv7", Call("fastuuidv7.gen_id_str()"))]),
    ("uuid7", Call("rimeid.uuid7()"), 2, [("fastuuid7", Call("fastuuid7.uuid7_obj()"))]),
    ("object_id", Call("rimeid.object_id()"), 20, [("pymongo", Call("bson.ObjectId()"))]),
]

SINGLE_CALLS = {
    "Snowflake()": Call("rimeid.Snowflake(worker=7)", repeat=100),
    "Pool()": Call("rimeid.Pool(g)", repeat=100),
    "next(generator)": Call("next(g)"),
    "try_next": Call("g.try_next()"),
    "next_many(1), per ID": Call("g.next_many(1)"),
    "next_many(10), per ID": Call("g.next_many(10)", ids=10, repeat=100),
    "stats": Call("g.stats()", repeat=100),
    "Layout.decode": Call("layout.decode(sample_id)"),
    "Layout.decode, with time": Call("layout.decode(sample_id).time"),
    "Layout.compose": Call("layout.compose(1767225600000, 7, 0)"),
    "to_text": Call("rimeid.to_text(sample_id)"),
    "from_text": Call("rimeid.from_text('0123456789ABC')"),
    "Sequence.next, file store": Call("sequence.next()"),
    "Sequences.next, file store": Call("tags.next('tag')"),
    "OrderNumbers.next, file store": Call("orders.next()", repeat=3),
    "OrderNumbers.next, file store, step=100000": Call("buffered_orders.next()"),
    "uuid4": Call("rimeid.uuid4()"),
    "uuid4_str": Call("rimeid.uuid4_str()"),
}

LARGE_BATCHES = {
    "next_many(1000000), width=64, per ID": Call("wide.next_many(1_000_000)", ids=1_000_000, repeat=1),
    "fill(1000000), width=64, per ID": Call("wide.fill(buffer_1m)", ids=1_000_000, repeat=1),
}


def create_globals() -> dict[str, Any]:
    g = rimeid.Snowflake()
    modules = {module.__name__: module for module in (bson, fastid, fastuuid7, fastuuidv7, rimeid, uuid)}
    return modules | {
        "g": g,
        "pool": rimeid.Pool(rimeid.Snowflake(worker=8)),
        "wide": rimeid.Snowflake(worker=64, width=64),
        "layout": g.layout,
        "sample_id": g.next(),
        "buffer_1k": array("q", bytes(8_000)),
        "buffer_1m": array("q", bytes(8_000_000)),
        "sequence": rimeid.Sequence("sequence", start=1),
        "tags": rimeid.Sequences(start=1),
        "orders": rimeid.OrderNumbers("orders"),
        "buffered_orders": rimeid.OrderNumbers("buffered", digits=9, step=100_000),
        "snowflake_id_generator": snowflake_id.SnowflakeGenerator(7),
        # Enough machine IDs that it never waits for its next tick.
        "sonyflake": sonyflake_turbo.SonyFlake(*range(256)),
    }


def compare_with_peers() -> None:
    objects = create_globals()
    for name, rimeid_call, target, peers in COMPARISONS:
        ns, *peer_costs_ns = measure_costs_ns([rimeid_call, *(call for _, call in peers)], objects)
        for (package, _), peer_ns in zip(peers, peer_costs_ns, strict=True):
            peer = f"{package} {version(package)}"
            report_result("ratio", call=name, ns=ns, peer=peer, peer_ns=peer_ns, target=target)
            target = None


def time_other_calls() -> None:
    objects = create_globals()
    for calls, bursts in (SINGLE_CALLS, 300), (LARGE_BATCHES, 20):
        for name, ns in zip(calls, measure_costs_ns(list(calls.values()), objects, bursts), strict=True):
            report_result("time", call=name, ns=ns)


def time_start_up() -> None:
    code = "from time import perf_counter_ns as now; t = now(); import rimeid; rimeid.next_id(); print(now() - t)"

    def time_process(**env: str) -> int:
        return int(subprocess.check_output([sys.executable, "-c", code], env=os.environ | env))

    def time_on_new_host() -> int:
        directory = tempfile.mkdtemp(dir=Path(os.environ["RIMEID_STATE_DIR"]).parent)
        return time_process(RIMEID_STATE_DIR=f"{directory}/state", RIMEID_RUNTIME_DIR=f"{directory}/runtime")

    report_result("time", call="import and first ID", ns=statistics.median(time_process() for _ in range(15)))
    report_result(
        "time",
        call="import and first ID, new host",
        ns=statistics.median(time_on_new_host() for _ in range(15)),
    )


def measure_tail_latency() -> None:
    """Reports tail latency over 3 s at 100,000 calls a second, which includes renewals and segment fetches."""
    now = time.perf_counter_ns
    for name, generator in (
        ("next", rimeid.Snowflake()),
        ("Sequence.next", rimeid.Sequence("steady", start=1)),
    ):
        generator.next()
        costs, due_ns = array("q"), now()
        for _ in range(300_000):
            due_ns += 10_000
            while (start := now()) < due_ns:
                pass
            generator.next()
            costs.append(now() - start)
        sorted_costs = sorted(costs)
        report_result("time", call=f"{name} at 100,000 a second, p99.99", ns=sorted_costs[-30])
        report_result("time", call=f"{name} at 100,000 a second, maximum", ns=sorted_costs[-1])

"""Order numbers on each store, and a busy sequence on a distant one. Prints JSON lines."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable

import rimeid

from harness.consul import Consul
from harness.contention import take_order_numbers
from harness.etcd import Etcd
from harness.hosts import Host
from harness.mysql import MariaDb
from harness.postgres import Postgres
from harness.proxy import Proxy
from harness.redis import Redis
from harness.zookeeper import ZooKeeper

SERVERS = {
    "MariaDB": MariaDb,
    "PostgreSQL": Postgres,
    "Redis": Redis,
    "ZooKeeper": ZooKeeper,
    "etcd": Etcd,
    "Consul": Consul,
}
ADAPT_S, MEASURE_S = 2, 10
CONTENTION_S = 6

# This runs in a process of its own, so that the proxy's threads do not share its interpreter lock.
RUN_STEADY_LOAD = """
    def run_steady_load(seconds):
        start_time = time.perf_counter()
        for millisecond in range(1, seconds * 1000 + 1):
            for _ in range(1000):
                sequence.next()
            time.sleep(max(0, start_time + millisecond / 1000 - time.perf_counter()))
        return {**sequence.stats(), "rate": seconds / (time.perf_counter() - start_time)}
"""


def print_row(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def measure_call(call: Callable[[], object], label: str) -> None:
    """The median of five rounds of a tenth of a second, after one to warm up."""
    rounds = []
    for _ in range(6):
        calls, start_ns = 0, time.perf_counter_ns()
        while (elapsed := time.perf_counter_ns() - start_ns) < 100_000_000:
            for _ in range(20):
                call()
            calls += 20
        rounds.append(elapsed / calls)
    print_row(kind="time", language="Python", call=label, ns=round(statistics.median(rounds[1:]), 1))


def measure_order_numbers(name: str, url: str) -> None:
    for step in (1, 1000):
        orders = rimeid.OrderNumbers(f"step {step}", store=url, step=step, digits=12)
        measure_call(orders.next, f"OrderNumbers.next on {name}, step {step}")


def measure_contention(name: str, url: str, directory: str) -> None:
    """The total rate of order numbers, with the default step and timeout, as processes are added."""
    host, parts = Host(directory, store=url), []
    for process_count in (1, 32, 64):
        results = take_order_numbers(host, f"{process_count} processes", process_count, CONTENTION_S)
        # The last call of each process ends after the interval.
        rate = sum(len(result["numbers"][:-1]) for result in results) / CONTENTION_S
        error_count = sum(len(result["errors"]) for result in results)
        max_latency = max(result["max_latency"] for result in results)
        parts.append(
            f"{rate:,.0f}/s from {process_count} ({error_count} failed, slowest {max_latency:.2f} s)"
        )
    host.kill()
    print_row(kind="note", text=f"Order numbers on {name}, by number of processes: {', '.join(parts)}.")


def measure_distant_store(directory: str) -> None:
    host = Host(directory)
    with MariaDb() as server, Proxy(server, delay=0.05) as proxy:
        child = host.start_python()
        child.run(RUN_STEADY_LOAD)
        child.run(f"sequence = rimeid.Sequence('steady', store={proxy.url!r}, start=1)")
        before, after = (child.run(f"run_steady_load({seconds})") for seconds in (ADAPT_S, MEASURE_S))
        host.kill()
    waits, fetches = (after[count] - before[count] for count in ("waits", "fetches"))
    print_row(
        kind="note",
        text=f"With MariaDB 50 ms away and {after['rate']:.2f} million `Sequence.next` calls a second from "
        f"Python, {before['waits']} calls waited in the first {ADAPT_S} s, while the step grew from 1,000 to "
        f"{before['step']:,}, and {waits} in the next {MEASURE_S} s, which took {fetches} more segments.",
    )


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        measure_order_numbers("the file store", f"file://{directory}/store")
        measure_contention("the file store", f"file://{directory}/store", directory)
        for name, kind in SERVERS.items():
            with kind() as server:
                measure_order_numbers(name, server.url)
                measure_contention(name, server.url, directory)
        with MariaDb() as server:
            tickets = rimeid.Sequence("tickets", store=f"{server.url}?tickets=Tickets64", start=1)
            measure_call(tickets.next, "Sequence.next on a MariaDB ticket table")
        measure_distant_store(directory)


if __name__ == "__main__":
    main()

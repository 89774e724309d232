"""Times leasing from a ZooKeeper on loopback, and prints one JSON object a line."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import rimeid

from harness.hosts import Host
from harness.zookeeper import ZooKeeper

STAMPEDE = Path(__file__).parents[2] / "tests/leases/stampede.py"
FIRST_ID = """
import time
began = time.perf_counter_ns()
import rimeid
rimeid.next_id()
print(time.perf_counter_ns() - began)
"""


def print_time(call: str, ns: float) -> None:
    print(json.dumps({"kind": "time", "language": "Python", "call": call, "ns": round(ns, 1)}), flush=True)


def run_python(host: Host, *arguments: str) -> str:
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=host.env, stdout=subprocess.PIPE, text=True, check=True).stdout


def measure_first_id(directory: str, url: str) -> float:
    """Returns the median over new processes, each on a new host."""
    return statistics.median(
        int(run_python(Host(directory, coordinator=url), "-c", FIRST_ID)) for _ in range(21)
    )


def measure_simultaneous_start(directory: str, url: str, namespace: str) -> float:
    host = Host(directory, coordinator=url, namespace=namespace)
    rows = [line.split() for line in run_python(host, str(STAMPEDE), str(host.dir), "200").splitlines()]
    if len({worker for worker, _ in rows}) != 200:
        raise SystemExit("200 hosts did not get 200 workers")
    return max(float(seconds) for _, seconds in rows) * 1e9


def measure_call_costs(generators: dict[str, rimeid.Snowflake]) -> dict[str, float]:
    """Returns the median of interleaved bursts, which are too short to reach the layout's rate."""
    bursts: dict[str, list[float]] = {name: [] for name in generators}
    for _ in range(400):
        for name, generator in generators.items():
            time.sleep(0.002)
            call = generator.next
            start_ns = time.perf_counter_ns()
            for _ in range(1000):
                call()
            bursts[name].append((time.perf_counter_ns() - start_ns) / 1000)
    return {name: statistics.median(costs) for name, costs in bursts.items()}


def measure_latencies(call: Callable[[], object], seconds: int = 5) -> list[int]:
    """Returns the sorted times of single calls made 10 µs apart, each with one reading of the clock."""
    times, clock = [0] * (seconds * 100_000), time.perf_counter_ns
    next_call_ns = clock()
    for index in range(len(times)):
        next_call_ns += 10_000
        while (start_ns := clock()) < next_call_ns:
            pass
        call()
        times[index] = clock() - start_ns
    return sorted(times)


def print_tail_latency(name: str, times: list[int]) -> None:
    print_time(f"{name} at 100,000/s, p99.99", times[len(times) * 9999 // 10_000])
    print_time(f"{name} at 100,000/s, maximum", times[-1])


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory, ZooKeeper() as server:
        print_time(
            "200 hosts lease at once from a new ZooKeeper, the last",
            measure_simultaneous_start(directory, server.url, "cold"),
        )
        print_time(
            "200 hosts lease at once, the last", measure_simultaneous_start(directory, server.url, "default")
        )
        print_time("import and first ID, leased from ZooKeeper", measure_first_id(directory, server.url))

        setups = {"static": {"worker": 7}, "leased": {"coordinator": server.url}}
        generators = {
            name: rimeid.Snowflake(**Host(directory, **setup).options) for name, setup in setups.items()
        }
        for name, cost in measure_call_costs(generators).items():
            print_time(f"next, {name}", cost)

        # A lease of 5 s is renewed twice a second, as a static worker's reservation is.
        generators["leased"] = rimeid.Snowflake(**Host(directory, coordinator=server.url, lease="5s").options)
        for name, generator in generators.items():
            generator.next()
            renewals = generator.stats()["renewals"]
            print_tail_latency(f"next, {name}, across renewals", measure_latencies(generator.next))
            if generator.stats()["renewals"] < renewals + 5:
                raise SystemExit("the run did not span several renewals")
        print_tail_latency("an empty call, for the machine's own pauses,", measure_latencies(int))


if __name__ == "__main__":
    main()

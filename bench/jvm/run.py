"""Measures the JVM binding beside its peers, and writes build/bench/jvm.jsonl.

Usage: run.py JAR [PART...]. A call's cost is the median over several JVM starts, since each compiles differently.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from harness.mysql import MariaDb

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build/jvm"
FLAGS = ["--enable-native-access=ALL-UNNAMED", "-XX:-UsePerfData", "-Dslf4j.internal.verbosity=ERROR"]
Row = dict[str, object]


def get_version(artifact: str) -> str:
    [jar] = (BUILD / "peers").glob(f"{artifact}-*.jar")
    return jar.stem.removeprefix(f"{artifact}-")


PEERS = {
    "tsid": f"tsid-creator {get_version('tsid-creator')} Tsid.fast",
    "seata": f"Seata {get_version('seata-common')} IdWorker",
    "cosid": f"CosId {get_version('cosid-core')} MillisecondSnowflakeId",
    "hutool": f"Hutool {get_version('hutool-core')} Snowflake",
    "hutool-cached": f"Hutool {get_version('hutool-core')} Snowflake, cached clock",
    "cosid-chain": f"CosId {get_version('cosid-core')} SegmentChainId, in memory",
    "jdk-uuid4": "java.util.UUID.randomUUID",
    "hutool-objectId": f"Hutool {get_version('hutool-core')} ObjectId",
}


class Bench:
    def __init__(self, jar: str, directory: str) -> None:
        self.java = ["java", *FLAGS, "-cp", f"{jar}:{BUILD / 'bench'}:{BUILD / 'peers'}/*"]
        self.directory = directory

    def create_host(self, **options: object) -> dict[str, str]:
        """The environment of a host that has never made an ID."""
        host_directory = Path(tempfile.mkdtemp(dir=self.directory))
        locations = {
            "state_dir": host_directory / "state",
            "runtime_dir": host_directory / "run",
            "store": (host_directory / "store").as_uri(),
        }
        env = {name: value for name, value in os.environ.items() if not name.startswith("RIMEID_")}
        return env | {f"RIMEID_{k.upper()}": str(v) for k, v in {"worker": 7, **locations, **options}.items()}

    def run(self, *arguments: str, env: dict[str, str] | None = None) -> str:
        result = subprocess.run(
            [*self.java, *arguments],
            env=env or self.create_host(),
            check=False,
            capture_output=True,
            text=True,
        )
        if result.returncode:
            sys.exit(result.stderr)
        return result.stdout

    def measure_costs(self, group: str, starts: int, **options: object) -> dict[str, float]:
        outputs = [self.run("Calls", group, env=self.create_host(**options)) for _ in range(starts)]
        runs = [dict(line.split("\t") for line in output.splitlines()) for output in outputs]
        return {name: round(median(float(run[name]) for run in runs), 2) for name in runs[0]}

    def measure_next(self) -> Iterator[Row]:
        ns = self.measure_costs("next", 3)
        yield create_ratio_row(ns, "next", "next", "tsid", 2)
        yield create_ratio_row(ns, "RimeId.nextId", "nextId", "tsid", 2)
        for peer in ("seata", "cosid", "hutool"):
            yield create_ratio_row(ns, "next", "next", peer)

    def measure_pool(self) -> Iterator[Row]:
        with MariaDb() as server:
            ns = self.measure_costs("pool", 5, store=server.url)
        yield create_ratio_row(ns, "Pool.next", "pool", "hutool-cached", 3.5)
        yield create_ratio_row(ns, "Pool.next of a Sequence on MariaDB", "sequence-pool", "cosid-chain", 2)

    def measure_rest(self) -> Iterator[Row]:
        ns = self.measure_costs("rest", 1)
        yield create_ratio_row(ns, "uuid4", "uuid4", "jdk-uuid4")
        yield create_ratio_row(ns, "objectId", "objectId", "hutool-objectId")
        yield from (create_time_row(name, each) for name, each in ns.items() if name not in PEERS)

    def measure_latency(self) -> Iterator[Row]:
        yield create_time_row("load and first ID", median(int(self.run("Latency")) for _ in range(5)))
        _, tail, worst = map(int, self.run("Latency", "paced").split())
        yield create_time_row("nextId at 100,000 a second, p99.99", tail)
        yield create_time_row("nextId at 100,000 a second, maximum", worst)

    def measure_sustained(self) -> Iterator[Row]:
        for library in ("rimeid", "tsid", "seata", "cosid", "hutool"):
            yield self.measure_throughput(library, "1 process")
            yield self.measure_throughput(library, "4 processes, one worker", processes=4)
        yield self.measure_throughput("rimeid", "2 threads", threads=2)
        yield self.measure_throughput("rimeid-pool", "width=64, pool, 2 threads", threads=2, width=64)

    def measure_throughput(
        self, library: str, setup: str, processes: int = 1, threads: int = 1, width: int = 1
    ) -> Row:
        env, pipe = self.create_host(width=width), subprocess.PIPE
        with tempfile.TemporaryDirectory(dir=self.directory) as runs:
            command = [*self.java, "Sustained", library, str(threads), runs]
            all_jvms = [subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe) for _ in range(processes)]
            for jvm in all_jvms:
                jvm.stdout.readline()
            for jvm in all_jvms:
                os.write(jvm.stdin.fileno(), b"\n")
            lead_ms = max(int(jvm.communicate()[0]) for jvm in all_jvms)
            total, duplicates = map(int, self.run("Sustained", "count", runs).split())
        fields = {"per_second": total, "duplicates": duplicates, "lead_ms": max(lead_ms, 0)}
        return create_row("sustained", library=PEERS.get(library, "rimeid"), setup=setup, **fields)


def create_row(kind: str, **fields: object) -> Row:
    return {"kind": kind, "language": "JVM", **fields}


def create_ratio_row(
    ns: dict[str, float], call: str, benchmark: str, peer: str, target: float | None = None
) -> Row:
    return create_row("ratio", call=call, ns=ns[benchmark], peer=PEERS[peer], peer_ns=ns[peer], target=target)


def create_time_row(call: str, ns: float) -> Row:
    return create_row("time", call=call, ns=ns)


def main(jar: str, *parts: str) -> None:
    results = ROOT / "build/bench/jvm.jsonl"
    results.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as directory, results.open("w") as out:
        bench = Bench(jar, directory)
        for part in parts or ("next", "pool", "rest", "latency", "sustained"):
            for each in getattr(bench, f"measure_{part}")():
                for stream in (out, sys.stdout):
                    print(json.dumps(each), file=stream, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

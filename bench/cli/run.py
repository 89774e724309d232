"""`run.py COMMAND OUTPUT`: times the rimeid command's start-up and its work on ten million lines."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LINES = 10_000_000


def measure_median_ns(command: list[str], runs: int, source: Path = Path(os.devnull)) -> float:
    samples = []
    for _ in range(runs):
        with source.open() as stdin:
            start = time.perf_counter_ns()
            subprocess.run(command, stdin=stdin, stdout=subprocess.DEVNULL, check=True)
            samples.append(time.perf_counter_ns() - start)
    return statistics.median(samples)


def measure_commands(rimeid: str, directory: Path) -> dict[str, float]:
    os.environ.update(RIMEID_STATE_DIR=str(directory), RIMEID_RUNTIME_DIR=str(directory))
    count = ["-n", str(LINES)]
    wide = [rimeid, "next", "--worker=64", "--width=64", *count]
    consecutive, scattered = directory / "consecutive", directory / "scattered"
    with consecutive.open("w") as file:
        subprocess.run(wide, stdout=file, check=True)
    sample = random.Random(1).sample(range(1 << 60, 1 << 61), LINES // 100)
    scattered.write_text("".join(f"{id}\n" for id in sample) * 100)
    return {
        "start-up: --version": measure_median_ns([rimeid, "--version"], 100),
        "start-up: next": measure_median_ns([rimeid, "next", "--worker=7"], 100),
        "next, per line": measure_median_ns([rimeid, "next", "--worker=7", *count], 1) / LINES,
        "next --width 64, per line": measure_median_ns(wide, 3) / LINES,
        "uuid, per line": measure_median_ns([rimeid, "uuid", *count], 3) / LINES,
        "decode, per line": measure_median_ns([rimeid, "decode"], 3, consecutive) / LINES,
        "decode --json, per line": measure_median_ns([rimeid, "decode", "--json"], 3, consecutive) / LINES,
        "decode of scattered times, per line": measure_median_ns([rimeid, "decode"], 3, scattered) / LINES,
    }


def main() -> None:
    output = Path(sys.argv[2]).resolve()
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent) as directory:
        times = measure_commands(sys.argv[1], Path(directory))
    rows = [
        {"kind": "time", "language": "Command", "call": call, "ns": round(ns, 1)}
        for call, ns in times.items()
    ]
    output.write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    main()

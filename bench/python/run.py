"""Runs the Python benchmarks, or those named as arguments, and prints a line of JSON for each result."""

import os
import sys
import tempfile
from pathlib import Path

import calls
import sustained

BENCHMARKS = [
    calls.compare_with_peers,
    calls.time_other_calls,
    calls.time_start_up,
    calls.measure_tail_latency,
    sustained.measure_one_worker,
    sustained.measure_wide_fill,
]


def main() -> None:
    for name in [name for name in os.environ if name.startswith("RIMEID_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        os.environ.update(
            RIMEID_WORKER="7",
            RIMEID_STATE_DIR=f"{directory}/state",
            RIMEID_RUNTIME_DIR=f"{directory}/runtime",
            RIMEID_STORE=Path(directory, "store").as_uri(),
        )
        for benchmark in BENCHMARKS:
            if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
                benchmark()


if __name__ == "__main__":
    main()

"""A pytest plugin that injects stalls of `MAX_STALL_S` into each test. `make test-stalls` loads it.

`--stall=machine` stops pytest and all of its descendants. `--stall=fsync` blocks only `fsync` and
`fdatasync`, in the processes that have preloaded stall_fsync.c.
"""

import contextlib
import os
import random
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness.timing import MAX_STALL_S

MAX_STALLS_PER_TEST = 2
INJECTOR = pytest.StashKey[subprocess.Popen]()


def pytest_addoption(parser):
    parser.addoption("--stall", choices=["machine", "fsync"], default="machine")


def pytest_configure(config):
    # A separate process, because a stopped pytest cannot resume itself.
    command = [sys.executable, "-m", __name__, config.getoption("stall")]
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    config.stash[INJECTOR] = subprocess.Popen(command, env=env, bufsize=0, **pipes)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    item.config.stash[INJECTOR].stdin.write(b"+")
    try:
        return (yield)
    finally:
        item.config.stash[INJECTOR].stdin.write(b"-")


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.write(config.stash[INJECTOR].communicate()[0].decode())


def is_stopped(pid):
    """Whether process `pid` is stopped, or has a SIGSTOP pending."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return "stopped" in status["State"] or bool(int(status["ShdPnd"], 16) >> (signal.SIGSTOP - 1) & 1)


def stop_process_tree(pid, stopped_pids):
    """Stops `pid` and its descendants, except this process and any that the test itself has stopped."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        if pid == os.getpid() or is_stopped(pid):
            return
        os.kill(pid, signal.SIGSTOP)
        stopped_pids.append(pid)
        for path in Path(f"/proc/{pid}/task").glob("*/children"):
            for child_pid in path.read_text().split():
                stop_process_tree(int(child_pid), stopped_pids)


def stall_machine(pytest_pid):
    stopped_pids = []
    try:
        stop_process_tree(pytest_pid, stopped_pids)
        time.sleep(MAX_STALL_S)
    finally:
        for pid in reversed(stopped_pids):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)


def stall_fsync():
    flag_file = Path(os.environ["STALL_FSYNC_FILE"])
    flag_file.touch()
    time.sleep(MAX_STALL_S)
    flag_file.unlink()


def main(mode):
    """Reads `+` at the start of each test and `-` at its end."""
    pytest_pid, stall_count = os.getppid(), 0
    while os.read(0, 1):
        # Log-uniform from 10 ms to 1 s, so that both short and long tests are hit.
        delay = 10 ** random.uniform(-2, 0)
        for _ in range(MAX_STALLS_PER_TEST):
            if select.select([0], [], [], delay)[0]:
                break
            if mode == "machine":
                stall_machine(pytest_pid)
            else:
                stall_fsync()
            stall_count += 1
            delay = random.uniform(2, 4) * MAX_STALL_S
        os.read(0, 1)
    print(f"injected {stall_count} {mode} stalls of {MAX_STALL_S} s")


if __name__ == "__main__":
    main(sys.argv[1])

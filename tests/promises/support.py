"""Helpers for IDs of the default layout. They decode IDs without using rimeid."""

import time

import pytest

from drivers.remote import LANGUAGES, UNLIMITED_COUNT, read_ids
from harness.assertions import assert_distinct, assert_fails
from harness.process import Failure
from harness.waiting import retry_call, wait_until

EPOCH_MS = 1_735_689_600_000
IDS_PER_TICK = 4096
#: 2027-01-01, in Unix seconds. It is half a millisecond into its tick, so rounding cannot change the tick.
NEW_YEAR = 1_798_761_600.0005
#: How many attempts of one test may be inconclusive because of a stall.
MAX_STALLED_ATTEMPTS = 2

every_language = pytest.mark.parametrize("language", LANGUAGES)


def get_time_ms(ids):
    return (ids >> 22) + EPOCH_MS


def get_now_ms(host=None):
    return int((host.clock.now() if host else time.time()) * 1000)


def wait_for_ids(path):
    """Waits until a running `take` has appended more IDs to `path`."""
    size = path.stat().st_size if path.exists() else 0
    wait_until(lambda: path.exists() and path.stat().st_size > size, f"more IDs in {path}", interval=0.001)


def find_host_file(host):
    (path,) = host.runtime_dir.glob("rimeid-*")
    return path


def clear_directory(directory):
    for path in directory.iterdir():
        path.unlink(missing_ok=True)


def freeze_clock(host, unix_seconds=NEW_YEAR):
    """Freezes `host`'s clock, so that a process with no stored state would reuse the same ticks."""
    host.clock.freeze(unix_seconds)
    return host


def start_busy_holder_and_assert_refusal(start_holder, take_as_contender, *substrings):
    """Asserts that `take_as_contender()` fails with WorkerInUse while `start_holder()` takes IDs continuously.

    A stalled holder's reservation expires, and the contender then rightly gets the worker. In that case
    this checks their IDs and tries again. Returns the holder and its output path.
    """
    for _ in range(MAX_STALLED_ATTEMPTS + 1):
        holder = retry_call(start_holder, "WorkerInUse")
        wait_for_ids(path := holder.start_take(UNLIMITED_COUNT))
        try:
            contender_ids = take_as_contender()
        except Failure:
            with assert_fails("WorkerInUse", *substrings):
                raise
            return holder, path
        holder.driver.kill()
        assert_distinct(read_ids(path), contender_ids)
    pytest.fail("the contender got the worker of a busy holder in every attempt")

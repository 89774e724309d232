"""A static worker on a slow disk, at the thread limit, and after idle periods."""

import time

import pytest

from drivers.remote import DRIVER_DIRECTORY, Command
from harness.assertions import assert_fails, assert_increasing
from harness.waiting import retry_call, wait_until
from promises.support import get_now_ms, get_time_ms


@pytest.fixture
def host(new_host):
    host = new_host(worker=7)
    host.env |= {"LD_PRELOAD": str(DRIVER_DIRECTORY / "system_faults.so"), "FAULT_DIRECTORY": str(host.dir)}
    return host


def list_syncs(host):
    path = host.dir / "syncs"
    return path.read_text().split() if path.exists() else []


def test_a_steady_caller_never_waits_for_a_slow_disk(host):
    (host.dir / "slow-sync").touch()
    child = retry_call(host.start_snowflake, "StoreUnavailable")
    # `try_next` returns None whenever `next` would wait.
    ids = child.run("[time.sleep(0.01) or g.try_next() for _ in range(700)]")
    assert None not in ids
    assert_increasing(ids)
    assert child.stats()["healthy"]


def test_a_first_start_waits_for_four_syncs_in_a_row(host):
    (host.dir / "slow-sync").touch()
    started_at = time.monotonic()
    host.start_snowflake(timeout="60s")
    # A fifth would exceed the default timeout, and syncing each directory in turn takes eight.
    assert time.monotonic() - started_at < 7


def test_a_call_after_an_idle_period_needs_no_write(host):
    child = host.start_snowflake()
    ids = [child.next()]
    for idle_seconds in (1.5, 11):
        time.sleep(idle_seconds)
        ids.append(child.run("g.try_next()"))
    assert None not in ids
    assert_increasing(ids)
    assert child.stats()["renewals"] <= 4, "an idle worker renews at most once in five seconds"


def test_a_restarted_container_does_not_start_at_the_end_of_the_standby_reservation(host):
    before = host.start_snowflake().take(100)
    host.reboot()
    time.sleep(1.2)
    after = Command(host, "next").read_ids()
    assert get_time_ms(after[0]) <= get_now_ms() + 1
    assert_increasing(before, after)


def test_a_first_call_that_may_not_wait_does_not_sync_on_the_callers_thread(host):
    del host.env["RIMEID_STATE_DIR"]
    host.env["XDG_STATE_HOME"] = str(host.dir / "new/state")
    child = host.start_python()
    wait_until(lambda: child.run("rimeid.get_stats()['healthy']"), "the first lease")
    assert (host.dir / "new/state/rimeid/namespaces/default/workers/7").exists()
    assert set(list_syncs(host)) == {"background"}


def test_health_is_false_at_the_thread_limit_and_recovers(host):
    child = host.start_snowflake()
    child.run(f"orders = rimeid.OrderNumbers('orders', store='file://{host.dir}/store'); g.release()")
    wait_until(lambda: child.run("len(os.listdir('/proc/self/task'))") == 1, "rimeid's threads to end")
    (host.dir / "no-threads").touch()
    for generator in ("g", "orders"):
        stats = child.run(f"{generator}.stats()")
        assert not stats["healthy"] and "cannot start a thread" in stats["last_error"]
        with assert_fails("Internal", "cannot start a thread"):
            child.run(f"{generator}.next()")
    (host.dir / "no-threads").unlink()
    wait_until(lambda: child.run("g.stats()['healthy'] and orders.stats()['healthy']"), "health to return")
    assert child.run("g.next() and orders.next()")

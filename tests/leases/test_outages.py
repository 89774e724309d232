"""Leases through outages, pauses, lost replies and clock skew."""

import time

import pytest

from harness.assertions import assert_distinct, assert_fails, assert_increasing, get_worker
from harness.timing import MIN_LEASE_S, assert_duration_below
from harness.waiting import retry_call, wait_until
from harness.zookeeper import ZooKeeper
from leases.support import LAYOUT, take_until_failure, wait_for_renewals


@pytest.mark.parametrize("fault", ["refuse", "black_hole"])
def test_an_outage_is_invisible_within_the_lease(new_fleet_host, proxy, fault):
    host = new_fleet_host(coordinator=proxy.url, lease="40s", timeout="2s")
    holder = retry_call(host.start_snowflake, "StoreUnavailable")
    ids = holder.take(100)
    getattr(proxy, fault)()
    wait_until(lambda: holder.stats()["last_error"], "the renewal to fail")
    ids += holder.take(100) + host.start_snowflake().take(100)
    assert_increasing(ids)
    assert holder.stats()["healthy"]


@pytest.mark.parametrize(("stop_method", "start_method"), [("kill", "start"), ("pause", "resume")])
def test_past_the_ceiling_calls_fail_at_once_and_then_resume(
    new_fleet_host, zookeeper, stop_method, start_method
):
    child = retry_call(new_fleet_host(lease="2s", timeout="2s").start_snowflake, "StoreUnavailable")
    first = retry_call(child.next, "StoreUnavailable")
    getattr(zookeeper, stop_method)()
    ceiling_ms = time.time() * 1000 + 2000
    ids, failure = take_until_failure(child)
    assert failure.kind == "StoreUnavailable" and zookeeper.address in failure.message
    assert all(LAYOUT.decode(id).unix_ms <= ceiling_ms + 1 for id in ids)

    with assert_duration_below(10):
        for _ in range(20):
            with assert_fails("StoreUnavailable"):
                child.next()
    assert not child.stats()["healthy"]

    getattr(zookeeper, start_method)()
    assert_increasing([first, *ids, retry_call(child.next, "StoreUnavailable")])
    wait_until(lambda: (stats := child.stats())["healthy"] and stats["last_error"] is None, "recovery")
    assert child.stats()["worker"] == get_worker(first)


def test_a_first_lease_from_a_stopped_server_times_out(new_fleet_host, zookeeper):
    zookeeper.pause()
    child = new_fleet_host(timeout="300ms").start_python()
    with assert_duration_below(10), assert_fails("StoreUnavailable", zookeeper.address):
        child.run("rimeid.next_id()")
    assert child.exit() == 0


def test_no_caller_waits_for_a_renewal(new_fleet_host, proxy):
    host = new_fleet_host(coordinator=proxy.url, lease="40s", timeout="10m")
    child = host.start_snowflake()
    proxy.black_hole()
    opened = proxy.connection_count
    wait_until(lambda: child.next() and proxy.connection_count > opened, "a renewal to start")
    assert_increasing(child.take(10_000))
    assert child.stats()["renewals"] == 1


@pytest.mark.parametrize("source", ["g", "pool"])
def test_a_holder_stopped_past_its_lease_continues_with_another_worker(new_fleet_host, source):
    holder = new_fleet_host(worker_range="0-1", lease="1s").start_snowflake()
    holder.run("pool = rimeid.Pool(g, max_age='1m')")
    take = f"[{source}.next() for _ in range(5000)]"
    before = holder.run(take)
    holder.pause()
    worker = get_worker(before[0])
    successor = retry_call(new_fleet_host(worker=worker, offset=-2).start_snowflake, "WorkerInUse")
    successor_ids = successor.run("g.next_many(50_000)")
    holder.resume()
    after = holder.run(take)
    # A pool may first issue the IDs that it buffered under the lost lease.
    after += wait_until(lambda: (ids := holder.run(take)) and get_worker(ids[-1]) != worker and ids)
    assert_distinct(before, successor_ids, after, successor.take(5000))
    assert max(id for id in before + after if get_worker(id) == worker) < min(successor_ids)
    assert holder.stats()["leases_lost"] == 1


def test_a_holder_whose_clock_was_also_frozen_issues_no_id_of_its_successor(new_fleet_host, proxy):
    host = new_fleet_host(coordinator=proxy.url, worker=0, lease="1s", offset=0, timeout="2s")
    holder = retry_call(host.start_snowflake, "StoreUnavailable")
    before = retry_call(lambda: holder.take(100), "StoreUnavailable")
    host.clock.freeze()
    proxy.refuse()
    successor = retry_call(new_fleet_host(worker=0).start_snowflake, "WorkerInUse")
    successor_ids = successor.take(1000)
    host.clock.unfreeze()
    proxy.restore()
    after, _ = take_until_failure(holder)
    assert_increasing(before + after + successor_ids)
    with assert_fails("WorkerInUse"):
        retry_call(holder.next, "StoreUnavailable")


@pytest.mark.parametrize("hang", [False, True])
def test_a_claim_whose_reply_is_lost_leaks_no_worker(new_fleet_host, proxy, hang):
    proxy.drop_reply(b"holder", hang=hang)
    child = new_fleet_host(coordinator=proxy.url, worker_range="5-5", timeout="2s").start_python()
    assert get_worker(retry_call(lambda: child.run("rimeid.next_id()"), "StoreUnavailable")) == 5
    assert proxy.dropped_reply_count == 1


def test_a_renewal_or_release_whose_reply_is_lost_is_resolved(new_fleet_host, proxy):
    child = new_fleet_host(coordinator=proxy.url, worker=5, lease="1s").start_snowflake()
    ids = child.take(100)
    proxy.drop_reply(b"holder", times=3)
    wait_until(lambda: proxy.dropped_reply_count == 3)
    wait_for_renewals(child)
    ids += child.take(100)
    assert child.stats()["leases_lost"] == 0

    proxy.drop_reply(b'"holder":null')
    child.run("g.release()")
    assert proxy.dropped_reply_count == 4
    assert_increasing(ids + new_fleet_host(worker=5).start_snowflake().take(100))


def test_a_holder_rewrites_its_record_in_a_wiped_zookeeper(new_fleet_host):
    with ZooKeeper() as server:
        child = new_fleet_host(coordinator=server.url, worker=5, lease=f"{MIN_LEASE_S}s").start_snowflake()
        ids = child.take(100)
        server.wipe()
        wait_for_renewals(child)
        assert_increasing(ids + child.take(100))
        wait_until(lambda: child.next() and "ERROR" in child.log and "missing" in child.log, "an error")
        with assert_fails("WorkerInUse"):
            new_fleet_host(coordinator=server.url, worker=5).start_snowflake()
        with assert_fails("LayoutMismatch"):
            new_fleet_host(coordinator=server.url, layout="twitter").start_snowflake()


def test_random_fallback_is_marked_counted_and_logged_and_ends_automatically(new_fleet_host, proxy):
    proxy.refuse()
    child = new_fleet_host(coordinator=proxy.url, fallback="random", timeout="500ms").start_snowflake()
    ids = child.take(1000) + child.run("g.next_many(1000)")
    assert_distinct(ids)
    assert {get_worker(id) for id in ids} == {1023}
    assert min(ids) > 0 and LAYOUT.decode(max(ids)).unix_ms < time.time() * 1000
    stats = child.stats()
    assert stats["fallbacks"] == 2000 and not stats["healthy"]
    assert 1 <= child.log.count("fallback") < 20

    proxy.restore()
    wait_until(lambda: get_worker(child.next()) != 1023, "a leased ID")
    assert_increasing([max(ids), *child.take(100)])


def test_fallback_does_not_hide_a_configuration_error(new_fleet_host):
    new_fleet_host(layout="twitter").start_snowflake()
    with assert_fails("LayoutMismatch"):
        new_fleet_host(fallback="random").start_snowflake()
    with assert_fails("InvalidOption", "js"):
        new_fleet_host(fallback="random", layout="js").start_snowflake()

"""Node processes on simulated hosts, with a real ZooKeeper and with clocks that step."""

import json
import time
from datetime import UTC, datetime
from pathlib import Path

from harness.assertions import assert_distinct, assert_fails, assert_increasing
from harness.process import Child
from harness.timing import MIN_TIMEOUT
from harness.waiting import wait_until


class NodeChild(Child):
    """A Node process that runs what it is sent, and awaits the result."""

    def __init__(self, host, setup="null"):
        super().__init__(host, ["node", Path(__file__).with_name("child.js")], cwd=None)
        self.run(setup)

    def take(self, count, generator="g"):
        return [int(id) for id in self.run(f"Array.from({{ length: {count} }}, () => {generator}.next())")]

    def next(self):
        return self.run("g.next()")

    def stats(self):
        return self.run("g.stats()")


OPEN = "rimeid.Snowflake.open().then((generator) => { g = generator; pool = new rimeid.Pool(g); })"

# Returns whether timers and libuv's pool ran while every call was pending, and the calls' distinct errors.
RUN_PENDING_CALLS = """(async () => {
  let settled = false;
  const calls = %s;
  Promise.allSettled(calls.map((call) => call.finally(() => { settled = true; })));
  for (let i = 0; i < 10; i++) {
    await require('node:timers/promises').setTimeout(1);
    await require('node:fs/promises').stat('.');
  }
  const wasResponsive = !settled;
  const results = await Promise.allSettled(calls);
  return [wasResponsive, [...new Set(results.map(({ reason }) => `${reason?.code} ${reason?.retryable}`))]];
})()"""


def test_hosts_lease_distinct_workers_and_exit_by_themselves(zookeeper, new_host, unique_name):
    children = [NodeChild(new_host(coordinator=f"{zookeeper.url}/{unique_name}"), OPEN) for _ in range(3)]
    assert len({child.stats()["worker"] for child in children}) == 3
    assert len({id for child in children for id in child.take(10_000)}) == 30_000
    assert [child.exit() for child in children] == [0, 0, 0]


def test_the_event_loop_stays_responsive_while_zookeeper_is_stopped(zookeeper, new_host, unique_name):
    url = f"{zookeeper.url}/{unique_name}"
    child = NodeChild(new_host(coordinator=url, store=url, lease="1s", timeout=MIN_TIMEOUT), OPEN)
    child.run("s = new rimeid.Sequences({ start: 1 }); o = new rimeid.OrderNumbers('orders')")
    before = child.take(10)
    zookeeper.pause()
    calls = """[
      ...Array.from({ length: 20 }, (_, i) => rimeid.Snowflake.open({ namespace: `other${i}` })),
      ...Array.from({ length: 1000 }, (_, i) => s.nextAsync(`tag${i % 20}`)),
      ...Array.from({ length: 1000 }, () => o.nextAsync()),
      (rimeid.configure({ namespace: 'new' }), rimeid.nextIdAsync()),
    ]"""
    assert child.run(RUN_PENDING_CALLS % calls) == [True, ["StoreUnavailable true"]]
    for call in "Promise.all(Array.from({ length: 10000 }, () => g.nextAsync()))", "pool.nextAsync()":
        with assert_fails("StoreUnavailable"):
            child.run(call)
    assert child.stats()["healthy"] is False
    # A warning is delivered by the next call.
    wait_until(lambda: child.stats() and "RimeIdWarning" in child.log, "a warning", timeout=30)

    zookeeper.resume()
    after = wait_until(lambda: child.run("g.nextAsync().catch(() => null)"), "recovery")
    assert int(after) > before[-1]
    assert wait_until(lambda: child.run("s.nextAsync('tag0').catch(() => null)"), "recovery")


def test_calls_that_wait_for_a_lease_are_served_when_zookeeper_answers(zookeeper, new_host, unique_name):
    child = NodeChild(new_host(coordinator=f"{zookeeper.url}/{unique_name}", timeout="60s"), OPEN)
    child.run("g.release()")
    zookeeper.pause()
    child.run(
        "served = 0; all = Promise.all(Array.from({ length: 10000 }, () => g.nextAsync().finally(() => served++))); 0"
    )
    assert child.run("require('node:fs/promises').stat('.').then(() => served)") == 0
    zookeeper.resume()
    assert_increasing([int(id) for id in child.run("all")])


def test_get_stats_does_not_wait_for_the_coordinator(zookeeper, new_host, unique_name):
    child = NodeChild(new_host(coordinator=f"{zookeeper.url}/{unique_name}", timeout="1h"))
    zookeeper.pause()
    assert child.run("rimeid.getStats()")["healthy"] is False
    zookeeper.resume()
    wait_until(lambda: child.run("rimeid.getStats()")["healthy"], "a lease")


def test_exit_does_not_wait_for_a_pending_call(zookeeper, new_host):
    zookeeper.pause()
    child = NodeChild(new_host(coordinator=zookeeper.url, timeout="2m"), "rimeid.Snowflake.open(); null")
    child.send("process.exit(0)")
    assert child.exit() == 0


def test_a_paused_holder_never_repeats_its_successor(zookeeper, new_host, unique_name):
    shared_options = {"coordinator": f"{zookeeper.url}/{unique_name}", "worker_range": "1-2"}
    first = NodeChild(new_host(lease="2s", **shared_options), OPEN)
    worker = first.stats()["worker"]
    ids = first.take(5000) + first.take(5000, "pool")
    first.pause()
    second = NodeChild(new_host(offset=-2, worker=worker, **shared_options))
    wait_until(
        lambda: second.run(f"{OPEN}.then(() => true, () => false)"), "the lease to lapse", interval=0.3
    )
    ids += second.take(20_000)
    first.resume()
    ids += first.take(20_000, "pool") + first.take(20_000) + second.take(20_000)
    assert_distinct(ids)
    assert first.stats()["worker"] == 3 - worker


def test_a_rollback_is_absorbed_or_refused_and_then_ends(new_host):
    host = new_host(offset=0, worker=7)
    child = NodeChild(host, OPEN)
    ids = child.take(100)
    host.clock.step(-5)
    time.sleep(0.01)
    ids += child.take(10_000)
    assert child.stats()["rollbacks"] >= 1
    host.clock.step(-3600)
    time.sleep(0.01)
    for call in "g.next()", "g.nextAsync()", "pool.next()":
        with assert_fails("ClockMovedBack"):
            child.run(call)
    host.clock.set_offset(0)
    assert_increasing(ids + child.take(100))


def test_a_restart_with_the_clock_set_back_continues_above(new_host):
    host = new_host(offset=0, worker=7)
    ids = NodeChild(host, OPEN).take(10_000)
    host.reboot()
    host.clock.step(-3)
    assert_increasing(ids + NodeChild(host, OPEN).take(10_000))


def test_uuid7_increases_with_a_frozen_and_a_reversed_clock(new_host):
    host = new_host(offset=0)
    child = NodeChild(host)
    host.clock.freeze()
    uuids = child.run("Array.from({ length: 50000 }, rimeid.uuid7)")
    host.clock.step(-60)
    assert_increasing(uuids + child.run("Array.from({ length: 50000 }, rimeid.uuid7)"))


def test_order_numbers_on_both_sides_of_midnight_never_repeat(new_host, tmp_path):
    midnight = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
    options = json.dumps({"store": (tmp_path / "store").as_uri()})
    children = []
    for seconds in (-20, 5):
        host = new_host(offset=0)
        children.append(NodeChild(host))
        host.clock.freeze(midnight + seconds)
        children[-1].run(f"g = new rimeid.OrderNumbers('orders', {options})")
    numbers = [child.next() for _ in range(2) for child in children]
    assert numbers == ["20260531000001", "20260601000001", "20260601000002", "20260601000003"]

"""Frozen clocks, rollbacks, and the end of a layout."""

from datetime import UTC, datetime, timedelta

import pytest
import rimeid

from harness.assertions import assert_fails


def test_a_small_rollback_is_absorbed_and_a_large_one_is_refused(new_host):
    host = new_host(offset=0, worker=7)
    child = host.start_snowflake()
    ids = []
    for step in 0, -5, 5:
        host.clock.step(step)
        ids += child.take(10_000)
    assert child.stats()["rollbacks"] >= 1
    host.clock.step(-3600)
    with assert_fails("ClockMovedBack"):
        child.take(100_000)
    host.clock.step(3600)
    ids += child.take(10_000)
    assert ids == sorted(set(ids))


@pytest.mark.parametrize("stop", ["kill", "reboot"])
def test_a_restart_on_an_earlier_clock_continues_above_every_old_id(new_host, stop):
    host = new_host(offset=0, worker=7)
    old = host.start_snowflake().take(10_000)
    getattr(host, stop)()
    host.clock.step(-3)
    assert min(host.start_snowflake().take(10_000)) > max(old)


def test_fallback_ids_are_counted_and_logged(new_host):
    host = new_host(offset=0, worker=7, fallback="random")
    child = host.start_snowflake()
    child.next()
    host.clock.step(-3600)
    ids = child.run("g.next_many(10_000)")
    assert rimeid.Layout().decode(ids[-1]).worker == 1023
    assert child.stats()["fallbacks"] > 0
    assert ":rimeid:" in child.log


def test_the_last_tick_of_a_layout_and_the_one_after(new_host):
    layout, host = rimeid.Layout(), new_host(offset=0, worker=7)
    host.clock.freeze(layout.ends_at.timestamp() - 1)
    child = host.start_snowflake()
    host.clock.step(0.9995)
    assert layout.decode(child.next()).time == layout.ends_at - timedelta(milliseconds=1)
    host.clock.step(0.001)
    with assert_fails("Exhausted"):
        child.take(5000)


@pytest.mark.parametrize("call", ["rimeid.uuid7_str()", "rimeid.uuid7().hex"])
def test_uuid7_increases_on_a_frozen_and_then_a_reversed_clock(new_host, call):
    host = new_host(offset=0)
    host.clock.freeze()
    child = host.start_python()
    uuids = child.run(f"[{call} for _ in range(50_000)]")
    host.clock.step(-3600)
    uuids += child.run(f"[{call} for _ in range(50_000)]")
    assert uuids == sorted(set(uuids))


def test_order_numbers_either_side_of_midnight(new_host, store):
    midnight = datetime(2026, 3, 2, tzinfo=UTC).timestamp()
    children = []
    for offset in -5, 5:
        host = new_host(offset=0, store=store)
        host.clock.freeze(midnight + offset)
        children.append(host.start_python())
        children[-1].run("g = rimeid.OrderNumbers('orders', digits=2)")
    numbers = [child.next() for child in children * 2]
    assert numbers == ["2026030101", "2026030201", "2026030202", "2026030203"]


def test_order_numbers_in_a_repeated_daylight_saving_hour(new_host, store):
    host = new_host(offset=0, store=store)
    host.clock.freeze(datetime(2025, 10, 26, 0, 10, tzinfo=UTC).timestamp())
    child = host.start_python()
    child.run("g = rimeid.OrderNumbers('orders', pattern='%Y%m%d%H%M', zone='Europe/Berlin')")
    numbers = []
    for _ in range(6):
        numbers.append(child.next())
        host.clock.step(1800)
    assert numbers[0] == "202510260210000001"
    assert numbers == sorted(set(numbers))

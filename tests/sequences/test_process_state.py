"""What a process remembers of its counters: buffers, watermarks and outages."""

import shutil
import time

import pytest
import rimeid

from harness.assertions import assert_fails
from harness.waiting import retry_call, wait_until


def test_equal_sequences_share_their_buffer(file_store):
    numbers = [rimeid.Sequence("orders", store=file_store, start=1).next() for _ in range(50)]
    assert numbers == list(range(1, 51))
    assert rimeid.Sequences(store=file_store, start=1).next("orders") == 51


@pytest.mark.parametrize("options", [{}, {"step": 7, "timeout": "9s"}], ids=["equal", "other options"])
def test_a_new_generator_does_not_repeat_the_process_after_a_restore(tmp_path, file_store, options):
    sequence = rimeid.Sequence("orders", store=file_store, start=1)
    orders = rimeid.OrderNumbers("orders", store=file_store, pattern="")
    shutil.copytree(tmp_path / "store", tmp_path / "backup")
    assert sequence.next_many(3) == [1, 2, 3] and orders.next() == "000001"
    shutil.rmtree(tmp_path / "store")
    shutil.copytree(tmp_path / "backup", tmp_path / "store")
    with assert_fails("StoreWentBack"):
        rimeid.Sequence("orders", store=file_store, start=1, **options).next()
    with assert_fails("StoreWentBack"):
        rimeid.OrderNumbers("orders", store=file_store, pattern="", **options).next()


@pytest.mark.parametrize(("max_step", "count"), [(1000, 20_150), (10_000_000, 10_000_000)])
def test_an_exit_skips_at_most_max_step_numbers(new_host, file_store, max_step, count):
    host = new_host(store=file_store, timeout="60s")
    child = host.start_python()
    child.run(f"g = rimeid.Sequence('orders', start=1, max_step={max_step})")
    for _ in range(50):
        last = child.run(f"[g.next_many({count // 50 // 100 or 1})[-1] for _ in range(100)][-1]")
        assert child.stats()["buffered"] <= max_step
    child.kill()
    assert host.start_python().run("rimeid.Sequence('orders').next()") - last - 1 <= max_step


def test_a_restored_snapshot_drops_its_buffer(new_host, file_store):
    host = new_host(store=file_store, offset=0)
    child = host.start_python()
    assert child.run("g = rimeid.Sequence('orders', start=1); g.next()") == 1
    host.clock.step(5)
    time.sleep(0.003)
    assert child.next() == 1001


def test_opening_a_tag_fails_at_once_in_a_known_outage(new_proxy, redis, unique_name):
    proxy = new_proxy(redis)
    sequences = rimeid.Sequences(store=proxy.url, start=1, timeout="2s")
    retry_call(lambda: sequences.next(unique_name), "StoreUnavailable")
    proxy.black_hole()
    started_at = time.monotonic()
    for index in range(20):
        with assert_fails("StoreUnavailable"):
            sequences.next(f"{unique_name}-{index}")
    assert time.monotonic() - started_at < 15, "each tag waited for the timeout"
    proxy.restore()
    assert retry_call(lambda: sequences.next(f"{unique_name}-new"), "StoreUnavailable") == 1


def test_order_numbers_report_a_period_that_is_ahead_of_the_clock(new_host, file_store):
    host = new_host(store=file_store, offset=2 * 86_400)
    child = host.start_python()
    future = child.run("g = rimeid.OrderNumbers('orders'); g.next()")
    assert child.stats()["last_error"] is None
    host.clock.set_offset(0)
    assert child.next() > future
    wait_until(lambda: "ahead of the clock" in (child.stats()["last_error"] or ""), "the error")
    assert "ahead of the clock" in rimeid.OrderNumbers("orders", store=file_store).stats()["last_error"]

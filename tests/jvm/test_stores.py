"""Leases and sequences on real servers."""

import pytest

from harness.assertions import assert_distinct, assert_fails, get_worker
from harness.timing import MIN_TIMEOUT, assert_duration_below
from harness.waiting import wait_until


@pytest.fixture
def coordinator(zookeeper, unique_name):
    return f"{zookeeper.url}/{unique_name}"


def test_a_live_lease_does_not_keep_the_jvm_alive(new_host, shell, coordinator):
    java = shell(new_host(coordinator=coordinator, lease="2s"))
    java.run("snowflake", "pool")
    wait_until(lambda: java.run("take 10") and int(java.run("stat renewals")) >= 2, "two renewals")
    assert java.exit() == 0


def test_hosts_get_workers_of_their_own_until_none_is_left(new_host, shell, coordinator):
    first, second, third = (shell(new_host(coordinator=coordinator, worker_range="4-5")) for _ in range(3))
    [old], [other] = first.get_ids("snowflake", "take 1"), second.get_ids("nextId")
    assert {get_worker(old), get_worker(other)} == {4, 5}
    with assert_fails("NoFreeWorker"):
        third.run("snowflake")
    first.run("release")
    wait_until(lambda: not third.get_failure("snowflake"), "the released worker")
    [new] = third.get_ids("take 1")
    assert get_worker(new) == get_worker(old) and new > old


def test_a_paused_jvm_issues_nothing_of_its_successors(new_host, shell, coordinator):
    paused = shell(new_host(coordinator=coordinator, lease="2s", worker_range="4-5"))
    ids = paused.get_ids("snowflake", "pool", "take 20000")
    lost = get_worker(ids[-1])
    paused.pause()
    successor = shell(new_host(coordinator=coordinator, worker=lost, offset=-2))
    wait_until(lambda: not successor.get_failure("snowflake"), "the lease to expire", interval=0.2)
    ids += successor.get_ids("take 20000")
    paused.resume()
    ids += paused.get_ids("take 100000") + successor.get_ids("take 20000")
    assert_distinct(ids)
    assert get_worker(paused.get_ids("take 1")[0]) != lost


def test_an_outage_is_a_typed_error_until_the_store_recovers(
    new_host, new_proxy, shell, zookeeper, unique_name
):
    proxy = new_proxy(zookeeper)
    java = shell(new_host(coordinator=f"{proxy.url}/{unique_name}", lease="2s", timeout=MIN_TIMEOUT))
    [before] = java.get_ids("snowflake", "take 1")
    proxy.refuse()
    assert wait_until(lambda: java.get_failure("take 1"), "the lease to expire").kind == "StoreUnavailable"
    assert java.run("stat healthy") == "false"
    assert "WARNING" in java.log
    proxy.restore()
    wait_until(lambda: not java.get_failure("take 1"), "recovery")
    assert java.get_ids("take 1")[0] > before
    wait_until(lambda: java.run("stat healthy") == "true", "a healthy status")


def test_get_stats_does_not_wait_or_throw_when_the_coordinator_is_down_at_start(
    new_host, new_proxy, shell, zookeeper, unique_name
):
    assert "WorkerRequired" in shell(new_host()).run("defaultStat last_error")
    proxy = new_proxy(zookeeper)
    proxy.refuse()
    java = shell(new_host(coordinator=f"{proxy.url}/{unique_name}", timeout="2m"))
    with assert_duration_below(30):
        assert java.run("defaultStat healthy") == "false"
    proxy.restore()
    [id] = java.get_ids("nextId")
    assert java.get_ids("defaultStat worker") == [get_worker(id)]
    wait_until(lambda: java.run("defaultStat healthy") == "true", "a healthy status")


def test_small_segments_from_a_high_latency_store_serve_many_threads(
    new_host, new_proxy, shell, zookeeper, unique_name
):
    java = shell(new_host(store=f"{new_proxy(zookeeper, delay=0.05).url}/{unique_name}", timeout="30s"))
    numbers = java.get_ids("sequence orders start=1 step=10", "threads 200 20") + java.get_ids("batch 5000")
    assert sorted(numbers) == list(range(1, 9001))


@pytest.mark.parametrize("pooled", [False, True])
def test_try_next_does_not_wait_for_the_store(new_host, new_proxy, shell, zookeeper, unique_name, pooled):
    proxy = new_proxy(zookeeper)
    java = shell(new_host(store=f"{proxy.url}/{unique_name}", timeout="60s"))
    numbers = java.get_ids("sequence orders start=1 step=10 max_step=10", *["pool"] * pooled, "take 1")
    proxy.black_hole()
    with assert_duration_below(30):
        while (number := int(java.run("try"))) != -1:
            numbers.append(number)
    proxy.restore()
    numbers += java.get_ids("take 30")
    assert numbers == sorted(set(numbers))


def test_a_restored_counter_is_detected(new_host, shell, mariadb, unique_name):
    java = shell(new_host(store=mariadb.url))
    numbers = java.get_ids(f"sequence {unique_name} start=1 step=10 max_step=10", "take 50")
    mariadb.sql(f"UPDATE leaf_alloc SET max_id = 1 WHERE biz_tag = '{unique_name}'")
    assert numbers == list(range(1, 51))
    with assert_fails("StoreWentBack"):
        java.run("take 100")


def test_virtual_threads_that_wait_for_a_store_do_not_block_others(
    new_host, new_proxy, shell, zookeeper, unique_name, tmp_path
):
    proxy = new_proxy(zookeeper)
    url = f"{proxy.url}/{unique_name}"
    # With one carrier, a single pinned call blocks every other virtual thread for longer than the reply timeout.
    java = shell(
        new_host(store=url, coordinator=url, timeout="2m"),
        "-Djdk.virtualThreadScheduler.parallelism=1",
        "-Djdk.virtualThreadScheduler.maxPoolSize=1",
        program=["programs.VirtualThreads", (tmp_path / "other-store").as_uri()],
    )
    java.run("create")
    proxy.black_hole()
    unrelated_number, blocked_count, call_count, thread_count = java.get_ids("start")
    assert (unrelated_number, blocked_count) == (7, call_count)
    assert thread_count < 60
    proxy.restore()
    assert java.run("finish") == "1000"

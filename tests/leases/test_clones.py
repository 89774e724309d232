"""A leased host that is copied, cloned from a snapshot, or whose clock steps forward."""

import shutil
import time

import pytest

from harness.assertions import assert_distinct, assert_fails, get_worker
from harness.waiting import retry_call, wait_until
from leases.support import LAYOUT, wait_for_renewals

#: Where a host file records its inode.
FILE_ID_BYTES = slice(120, 128)


def copy_host(source, target, is_exact):
    """An exact clone keeps its inode number, which a file without a recorded one stands in for."""
    for path in source.runtime_dir.iterdir():
        content = bytearray(path.read_bytes())
        if is_exact:
            content[FILE_ID_BYTES] = bytes(8)
        (target.runtime_dir / path.name).write_bytes(content)
    return target


@pytest.mark.parametrize("age_seconds", [0, -3600], ids=["live", "expired"])
def test_copies_of_a_runtime_directory_lease_workers_of_their_own(new_fleet_host, age_seconds):
    source = new_fleet_host(offset=age_seconds)
    original = source.start_snowflake()
    original.next()
    children = [copy_host(source, new_fleet_host(), is_exact=False).start_snowflake() for _ in range(2)]
    workers = [get_worker(child.next()) for child in children]
    assert workers[0] != workers[1]
    if age_seconds == 0:
        assert get_worker(original.next()) not in workers
        assert original.stats()["leases_lost"] == 0


def test_only_one_clone_can_renew(new_fleet_host):
    source = new_fleet_host(lease="10s")
    worker = get_worker(source.start_snowflake().next())
    source.kill()
    hosts = [copy_host(source, new_fleet_host(lease="10s"), is_exact=True) for _ in range(2)]
    children = [host.start_snowflake() for host in hosts]
    wait_until(lambda: len({get_worker(child.next()) for child in children}) == 2, "one clone to move")
    loser, winner = sorted(children, key=lambda child: get_worker(child.next()) == worker)
    wait_for_renewals(winner)
    assert get_worker(winner.next()) == worker and winner.stats()["leases_lost"] == 0
    assert "ERROR" in loser.log and "clone" in loser.log


def test_restored_snapshots_leave_the_worker_to_their_original(new_fleet_host):
    source = new_fleet_host()
    original = source.start_snowflake()
    worker = get_worker(original.next())
    clones = [copy_host(source, new_fleet_host(offset=5), is_exact=True).start_snowflake() for _ in range(2)]
    assert len({worker, *(get_worker(clone.next()) for clone in clones)}) == 3
    assert all("stepped forward" in clone.log for clone in clones)
    with assert_fails("WorkerInUse"):
        new_fleet_host(worker=worker).start_snowflake()


def test_of_two_restored_snapshots_with_one_worker_only_one_issues_ids(new_fleet_host):
    source = new_fleet_host(worker=3)
    before = source.start_snowflake().take(100)
    source.kill()
    first, second = (copy_host(source, new_fleet_host(worker=3, offset=5), is_exact=True) for _ in range(2))
    winner = first.start_snowflake()
    with assert_fails("WorkerInUse"):
        second.start_snowflake()
    assert_distinct(before, winner.take(100))


def test_after_a_forward_step_no_id_is_issued_before_the_coordinator_answers(new_fleet_host, proxy):
    host = new_fleet_host(coordinator=proxy.url, offset=0, timeout="2s")
    child = retry_call(host.start_snowflake, "StoreUnavailable")
    child.next()
    proxy.refuse()
    host.clock.step(5)
    time.sleep(0.003)
    with assert_fails("StoreUnavailable"):
        child.next()
    assert not child.stats()["healthy"]
    proxy.restore()
    assert retry_call(child.next, "StoreUnavailable") > 0


@pytest.mark.parametrize("is_restarted", [False, True], ids=["running", "restarted"])
def test_a_lease_moves_to_another_worker_after_a_corrected_forward_step(new_host, tmp_path, is_restarted):
    host = new_host(coordinator=f"file://{tmp_path}/store", offset=0, timeout="30s")
    child = host.start_snowflake()
    before = child.next()
    host.clock.step(86_400)
    time.sleep(0.003)
    future = child.next()
    assert "stepped forward" in child.log
    host.clock.step(-86_400)
    time.sleep(0.003)
    if is_restarted:
        host.kill()
        child = host.start_snowflake()
    after = child.next()
    assert before < after < future and get_worker(after) != get_worker(future)
    assert abs(LAYOUT.decode(after).unix_ms / 1000 - time.time()) < 60


def test_a_lease_waits_out_a_step_back_that_the_coordinator_does_not_share(new_fleet_host):
    host = new_fleet_host(offset=0)
    child = host.start_snowflake()
    worker = get_worker(child.next())
    host.clock.step(-30)
    time.sleep(0.003)
    with assert_fails("ClockMovedBack"):
        child.next()
    host.clock.step(30)
    assert get_worker(child.next()) == worker


def test_a_failed_start_stores_nothing(new_host, tmp_path):
    store = tmp_path / "store"
    twitter_id = (int(time.time() * 1000) - 1_288_834_974_657 - 1000) << 22
    for options in ({"coordinator": f"file://{store}"}, {"worker": 7, "state_dir": str(store)}):
        host = new_host(above=twitter_id, **options)
        with assert_fails("InvalidOption", "above"):
            host.start_snowflake()
        assert not store.exists()
        assert host.start_snowflake(layout="twitter").next() > twitter_id
        host.kill()
        shutil.rmtree(store)


def test_each_lease_is_logged_with_its_worker(new_fleet_host):
    child = new_fleet_host().start_snowflake()
    worker = get_worker(child.next())
    wait_until(lambda: child.stats() and f"INFO:rimeid:leased worker {worker} " in child.log, "the log line")

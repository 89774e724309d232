"""Worker selection."""

import re
import sys
import time
from datetime import datetime
from pathlib import Path

import pytest

from harness.assertions import assert_distinct, assert_fails, assert_increasing, get_worker
from harness.commands import run_process
from harness.timing import MIN_LEASE_S
from harness.waiting import retry_call, wait_until
from harness.zookeeper import ZooKeeper
from leases.support import LAYOUT, wait_for_renewals


def test_the_coordinator_is_all_that_a_fleet_sets(new_host, zookeeper, unique_name):
    hosts = [new_host(coordinator=f"{zookeeper.url}/{unique_name}") for _ in range(3)]
    ids = [host.start_python().run("rimeid.next_id()") for host in hosts]
    assert len({get_worker(id) for id in ids}) == 3


def test_a_hosts_processes_share_its_lease(new_fleet_host):
    host = new_fleet_host()
    children = [host.start_python() for _ in range(4)]
    for child in children:
        child.send("g = rimeid.Snowflake()")
    for child in children:
        child.receive()
    ids = [child.next() for child in children * 20]
    assert_increasing(ids)
    assert len({get_worker(id) for id in ids}) == 1


def test_200_hosts_at_once_get_distinct_workers(new_host):
    # ZooKeeper's default limit, so most of the first connections are refused.
    with ZooKeeper(maxClientCnxns=60) as server:
        host = new_host(coordinator=server.url, timeout="60s")
        command = [sys.executable, Path(__file__).with_name("stampede.py"), host.dir, "200"]
        result = run_process(*command, env=host.env)
    assert len({line.split()[0] for line in result.stdout.splitlines()}) == 200, result.stderr


def test_the_last_free_worker_of_1024_is_found_in_a_few_round_trips(new_fleet_host, proxy):
    new_fleet_host(worker=0, width=700).start_snowflake()
    new_fleet_host(worker=701, width=322).start_snowflake()
    assert get_worker(new_fleet_host(coordinator=proxy.url).start_snowflake().next()) == 700
    assert proxy.request_count < 20


def test_worker_range_bounds_the_choice(new_fleet_host):
    workers = {get_worker(new_fleet_host(worker_range="512-515").start_snowflake().next()) for _ in range(4)}
    assert workers == {512, 513, 514, 515}


def test_the_highest_worker_is_never_leased(new_fleet_host):
    assert get_worker(new_fleet_host(worker_range="1022-1023").start_snowflake().next()) == 1022
    with assert_fails("NoFreeWorker"):
        new_fleet_host(worker_range="1022-1023").start_snowflake()


def test_a_named_worker_is_leased_or_in_use(new_fleet_host):
    assert get_worker(new_fleet_host(worker=7).start_snowflake().next()) == 7
    with assert_fails("WorkerInUse", "worker 7"):
        new_fleet_host(worker=7).start_snowflake()
    with assert_fails("NoFreeWorker"):
        new_fleet_host(worker_range="7-7").start_snowflake()


def test_a_fifth_host_on_four_workers_reports_the_first_expiry(new_fleet_host):
    start_time = time.time()
    for _ in range(4):
        new_fleet_host(worker_range="0-3", lease="10m").start_snowflake()
    with assert_fails("NoFreeWorker") as raised:
        new_fleet_host(worker_range="0-3").start_snowflake()
    expiry_time = datetime.fromisoformat(re.search(r"\d{4}-\S+Z", raised.value.message)[0]).timestamp()
    assert start_time + 599 < expiry_time < time.time() + 601


def test_hundreds_of_kills_leak_no_worker(new_fleet_host):
    """A restart on a host keeps its worker, and the workers of dead hosts become free."""
    ids = []
    for _ in range(3):
        parents = [new_fleet_host(worker_range="0-3", lease="1s").start_python() for _ in range(4)]
        for parent in parents:
            parent.run("""
                def take_id_and_get_killed():
                    reader, writer = os.pipe()
                    if os.fork() == 0:
                        try:
                            os.write(writer, str(rimeid.next_id()).encode())
                        finally:
                            os.kill(os.getpid(), 9)
                    os.close(writer)
                    os.wait()
                    with open(reader) as pipe:
                        return int(pipe.read() or 0)
            """)
        for parent in parents * 25:
            ids.append(wait_until(lambda parent=parent: parent.run("take_id_and_get_killed()"), "a worker"))
    assert_distinct(ids)
    assert {get_worker(id) for id in ids} <= {0, 1, 2, 3}


def test_release_frees_the_worker_at_once_for_the_whole_host(new_fleet_host):
    host = new_fleet_host(worker_range="3-3")
    releaser, other_process = host.start_snowflake(), host.start_snowflake()
    ids = releaser.take(100) + other_process.take(100)
    releaser.run("g.release()")
    successor = new_fleet_host(worker_range="3-3").start_snowflake()
    ids += successor.take(100)
    with assert_fails("NoFreeWorker"):
        other_process.next()
    successor.run("g.release()")
    assert_increasing(ids + other_process.take(100) + releaser.take(100))


def test_a_lease_outlives_its_process_and_does_not_keep_it_alive(new_fleet_host):
    host = new_fleet_host(worker_range="3-3")
    first = host.start_snowflake()
    before = first.next()
    assert first.exit() == 0
    with assert_fails("NoFreeWorker"):
        new_fleet_host(worker_range="3-3").start_snowflake()
    assert host.start_snowflake().next() > before


def test_an_idle_holder_keeps_its_lease(new_fleet_host):
    holder = new_fleet_host(worker=1, lease=f"{MIN_LEASE_S}s").start_snowflake()
    time.sleep(MIN_LEASE_S + 0.5)
    with assert_fails("WorkerInUse"):
        new_fleet_host(worker=1).start_snowflake()
    stats = holder.stats()
    assert (
        stats["healthy"]
        and stats["renewals"] > 1
        and 0 < stats["lease_remaining_ms"] <= MIN_LEASE_S * 1000 + 100
    )


def test_width_takes_adjacent_workers_and_keeps_true_time(new_fleet_host):
    # A tick starts anywhere in its first quarter, so a greater width could skip its first worker.
    children = [new_fleet_host(worker_range="0-7", width=4).start_snowflake() for _ in range(2)]
    batches = [child.run("g.next_many(100_000)") for child in children]
    assert sorted(sorted({get_worker(id) for id in ids[::100]}) for ids in batches) == [
        [0, 1, 2, 3],
        [4, 5, 6, 7],
    ]
    for ids in batches:
        assert_increasing(ids)
        assert LAYOUT.decode(ids[-1]).unix_ms <= time.time() * 1000
    with assert_fails("NoFreeWorker"):
        new_fleet_host(worker_range="0-7").start_snowflake()


def test_a_claim_that_only_partly_succeeds_is_released(new_fleet_host, proxy):
    """300 workers take two transactions, and a competitor leases one of them in between."""
    competitor = new_fleet_host(worker=299).start_python()
    proxy.run_before_request(b"/workers/299", lambda: competitor.run("g = rimeid.Snowflake()"))
    with assert_fails("WorkerInUse"):
        new_fleet_host(coordinator=proxy.url, worker=0, width=300).start_snowflake()
    assert get_worker(competitor.next()) == 299
    assert any(b'"holder":null' in chunk for chunk in proxy.recent_requests)
    successor = retry_call(new_fleet_host(worker=0, width=299).start_snowflake, "WorkerInUse")
    assert_distinct(successor.take(100), competitor.take(100))


def test_a_namespace_keeps_its_layout(new_fleet_host, unique_name):
    new_fleet_host(layout="twitter").start_snowflake()
    with assert_fails("LayoutMismatch", "twitter", unique_name):
        new_fleet_host().start_snowflake()
    assert new_fleet_host(namespace=f"{unique_name}/其他").start_snowflake().next() > 0


def test_a_host_far_ahead_of_the_store_consumes_no_worker(new_fleet_host):
    host = new_fleet_host(offset=365 * 86_400, worker_range="0-0")
    with assert_fails("ClockSkew"):
        host.start_snowflake()
    host.clock.set_offset(0)
    assert abs(LAYOUT.decode(host.start_snowflake().next()).unix_ms / 1000 - time.time()) < 60


@pytest.mark.parametrize("offset", [-3600, 20])
def test_a_host_behind_or_a_little_ahead_may_lease(new_fleet_host, offset):
    assert new_fleet_host(offset=offset).start_snowflake().next() > 0


def test_a_host_a_little_ahead_does_not_take_a_live_lease(new_fleet_host):
    new_fleet_host(worker=0, lease="20s").start_snowflake()
    with assert_fails("WorkerInUse"):
        new_fleet_host(worker=0, offset=40).start_snowflake()


def test_a_forward_jump_is_not_renewed_across(new_fleet_host):
    host = new_fleet_host(offset=0, lease="2s")
    child = host.start_snowflake()
    ids = child.take(10)
    host.clock.step(86_400)
    with assert_fails("ClockSkew"):
        child.take(100_000)
    host.clock.step(-86_400)
    ids += retry_call(lambda: child.take(10), "ClockSkew")
    assert_increasing(ids)
    assert LAYOUT.decode(ids[-1]).unix_ms / 1000 < time.time() + 60


def test_forked_children_renew_and_lease_without_their_parent(new_fleet_host):
    parent = new_fleet_host(lease="1s").start_snowflake()
    wait_for_renewals(parent)
    ids = parent.run("""
        import json

        def take_ids(release):
            ids = g.next_many(1000)
            time.sleep(1.2)
            if release:
                g.release()
            return ids + g.next_many(1000)

        pipes = []
        for number in range(4):
            reader, writer = os.pipe()
            if os.fork() == 0:
                with open(writer, "w") as pipe:
                    json.dump(take_ids(number == 0), pipe)
                os._exit(0)
            os.close(writer)
            pipes.append(open(reader))
        # Only the children can renew the lease from here on.
        parent_ids = g.next_many(1000)
        del g
        [parent_ids] + [json.load(pipe) for pipe in pipes]
    """)
    assert_distinct(*ids)
    assert [len(each) for each in ids] == [1000] + [2000] * 4

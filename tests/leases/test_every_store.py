"""Every store works as a coordinator."""

import functools

import pytest

from harness.assertions import assert_distinct, assert_fails, assert_increasing, get_worker
from harness.waiting import retry_call
from leases.support import wait_for_renewals


@pytest.fixture(params=["file", "zookeeper", "etcd", "consul", "redis", "mariadb", "postgres"])
def new_fleet_host(request, new_host, tmp_path, unique_name):
    url = (
        f"file://{tmp_path}/volume" if request.param == "file" else request.getfixturevalue(request.param).url
    )
    return functools.partial(new_host, coordinator=url, namespace=unique_name, timeout="30s")


def test_a_worker_is_leased_renewed_and_freed(new_fleet_host):
    live_holder = new_fleet_host(worker_range="4-5").start_snowflake()
    killed_holder = new_fleet_host(worker_range="4-5", lease="1s").start_snowflake()
    wait_for_renewals(killed_holder)
    ids = killed_holder.take(1000)
    killed_holder.kill()
    successor = retry_call(new_fleet_host(worker_range="4-5").start_snowflake, "NoFreeWorker")
    ids += successor.take(1000)
    with assert_fails("NoFreeWorker"):
        new_fleet_host(worker_range="4-5").start_snowflake()
    successor.run("g.release()")
    ids += new_fleet_host(worker_range="4-5").start_snowflake().take(1000)
    assert_increasing(ids)
    assert {get_worker(id) for id in ids} == {4, 5} - {get_worker(live_holder.next())}
    with assert_fails("LayoutMismatch"):
        new_fleet_host(layout="discord").start_snowflake()


def test_hosts_that_race_get_distinct_workers(new_fleet_host):
    children = [new_fleet_host(worker_range="0-5").start_python() for _ in range(6)]
    for child in children:
        child.run("pass")
    for child in children:
        child.send("rimeid.next_id()")
    assert_distinct([get_worker(child.receive()) for child in children])


def test_a_width_beyond_one_transaction(new_fleet_host):
    new_fleet_host(worker=10, width=300).start_snowflake()
    for worker in (10, 309):
        with assert_fails("WorkerInUse"):
            new_fleet_host(worker=worker).start_snowflake()
    assert get_worker(new_fleet_host(worker_range="10-310").start_snowflake().next()) == 310

"""Store URLs with several hosts."""

import time

import pytest

from harness.assertions import assert_distinct
from harness.etcd import EtcdCluster
from harness.server import reserve_port
from harness.timing import assert_duration_below, wait_for_error
from harness.waiting import wait_until
from harness.zookeeper import Ensemble
from leases.support import LAYOUT, start_load, stop_load, wait_for_renewals


@pytest.fixture(scope="module", params=[Ensemble, EtcdCluster])
def three_nodes(request):
    with request.param() as cluster:
        yield cluster


@pytest.fixture
def cluster(three_nodes):
    yield three_nodes.start()
    for node in three_nodes.nodes:
        node.resume()


def test_clients_of_different_nodes_never_share_a_number(cluster, new_host, unique_name):
    """A follower may lag, so this fails if anything is decided on a read alone."""
    children = [new_host(store=node.url, timeout="60s").start_python() for node in cluster.nodes]
    for child in children:
        child.send(
            f"g = rimeid.Sequence({unique_name!r}, start=1, step=1, max_step=1); [next(g) for _ in range(50)]"
        )
    assert_distinct(*[child.receive() for child in children])


def test_a_stopped_follower_does_not_use_up_the_timeout(cluster, new_host, unique_name):
    leader = cluster.leader()
    next(node for node in cluster.nodes if node is not leader).pause()
    with assert_duration_below(100):
        hosts = [new_host(coordinator=cluster.url, namespace=unique_name, timeout="4m") for _ in range(8)]
        assert_distinct([host.start_snowflake().stats()["worker"] for host in hosts])


def test_the_leader_is_killed_under_load(cluster, new_host, unique_name):
    hosts = [
        new_host(coordinator=cluster.url, namespace=unique_name, lease="2s", timeout="1m") for _ in range(3)
    ]
    children = [host.start_snowflake() for host in hosts * 2]
    for child in children:
        start_load(child)
    wait_for_renewals(children[0], 1)
    cluster.leader().kill()
    children.append(new_host(coordinator=cluster.url, namespace=unique_name, timeout="1m").start_snowflake())
    start_load(children[-1])
    # Every lease from before the kill has expired by then, unless it was renewed.
    min_id = LAYOUT.compose(int(time.time() * 1000) + 2500, 0, 0)
    wait_until(lambda: all(child.run(f"errors or ids[-1:] > [{min_id}]") for child in children), "later IDs")
    results = [stop_load(child) for child in children]
    assert [errors for _, errors in results] == [[]] * 7
    assert_distinct(*[ids for ids, _ in results])


@pytest.mark.parametrize("name", ["zookeeper", "etcd", "consul"])
def test_unresponsive_and_dead_hosts_are_skipped(request, name, new_host, new_proxy, unique_name):
    server = request.getfixturevalue(name)
    black_hole_proxy = new_proxy(server)
    black_hole_proxy.black_hole()
    url = f"{server.scheme}://{black_hole_proxy.address},127.0.0.1:{reserve_port()},localhost:{server.port}"
    with assert_duration_below(100):
        while not black_hole_proxy.connection_count:
            assert new_host(coordinator=url, namespace=unique_name, timeout="4m").start_snowflake().next() > 0


@pytest.mark.parametrize("scheme", ["zk", "etcd", "consul"])
def test_each_dead_host_is_named(scheme, new_host):
    addresses = [f"127.0.0.1:{reserve_port()}" for _ in range(2)]
    host = new_host(coordinator=f"{scheme}://{','.join(addresses)}", timeout="500ms")
    wait_for_error(host.start_snowflake, "StoreUnavailable", *addresses)

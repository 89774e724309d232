"""Protocol edge cases of ZooKeeper, etcd and Consul."""

import struct
import time

import pytest

from harness.assertions import assert_distinct, assert_fails, assert_increasing, get_worker
from harness.timing import assert_duration_below, wait_for_error
from harness.waiting import wait_until
from harness.zookeeper import ZooKeeper
from leases.support import encode_base64, wait_for_renewals


def start_sequence(host, name, start=1):
    child = host.start_python()
    child.run(f"g = rimeid.Sequence({name!r}, start={start}, step=10, max_step=10, timeout='30s')")
    return child


def test_zookeeper_is_left_no_connection_or_session_and_loses_no_node(new_host, new_proxy):
    with ZooKeeper(minSessionTimeout=600_000, maxSessionTimeout=600_000) as server:
        proxy = new_proxy(server)
        children = [new_host(coordinator=proxy.url, timeout="1m").start_snowflake() for _ in range(5)]
        wait_until(lambda: proxy.open_connection_count == 0, "the connections to close")
        wait_until(lambda: server.metric("global_sessions") == "0", "the sessions to close")

        # A node that was deleted and recreated would restart its version counter.
        nodes = server.metric("znode_count")
        for child in children:
            child.run("g.release()")
        assert server.metric("znode_count") == nodes and server.metric("ephemerals_count") == "0"


def test_a_connection_that_zookeeper_never_answers_is_reopened(new_fleet_host, proxy):
    proxy.drop_reply(b"", hang=True)
    with assert_duration_below(100):
        assert new_fleet_host(coordinator=proxy.url, timeout="4m").start_snowflake().next() > 0
    assert proxy.dropped_reply_count == 1


def test_zookeeper_reads_are_brought_up_to_date_first(new_fleet_host, proxy):
    new_fleet_host(coordinator=proxy.url, worker=1).start_snowflake()
    sync, get_data = 9, 4
    operations = [
        struct.unpack_from(">i", chunk, 8)[0] for chunk in proxy.recent_requests if chunk != b"srvr"
    ]
    assert sync in operations and get_data not in operations


def test_zookeeper_names_a_path_that_it_does_not_accept(zookeeper, new_host):
    with assert_fails("InvalidOption", "path"):
        new_host(coordinator=f"{zookeeper.url}/ids🙂").start_snowflake()
    with assert_fails("InvalidOption", "255"):
        new_host(coordinator=f"{zookeeper.url}/{'x' * 300}").start_snowflake()


def test_a_damaged_record_is_never_taken_for_a_free_worker(new_fleet_host, zookeeper, unique_name):
    new_fleet_host(worker=0, width=2).start_snowflake().run("g.release()")
    workers = f"/rimeid/namespaces/{unique_name}/workers"
    zookeeper.shell(f"set {workers}/0 junk", f'set {workers}/1 ""')
    with assert_fails("StoreUnsafe", "damaged"):
        new_fleet_host(worker=0).start_snowflake()
    assert get_worker(new_fleet_host(worker_range="0-2").start_snowflake().next()) == 2
    with assert_fails("NoFreeWorker"):
        new_fleet_host(worker_range="0-2").start_snowflake()


@pytest.mark.parametrize(
    ("name", "write"), [("zookeeper", b"rimeid 1 "), ("etcd", b"/txn"), ("consul", b"/txn")]
)
def test_a_swap_that_loses_a_race_fails(request, name, write, new_host, new_proxy, unique_name):
    """A failed comparison is HTTP 200: without `succeeded` in etcd, and with `false` in Consul's KV API."""
    server = request.getfixturevalue(name)
    proxy = new_proxy(server)
    competitor, competitor_numbers = start_sequence(new_host(store=server.url), unique_name), []
    child = start_sequence(new_host(store=proxy.url), unique_name)
    proxy.run_before_request(write, lambda: competitor_numbers.extend(competitor.take(100)))
    assert_distinct(child.take(100), competitor_numbers)


@pytest.mark.parametrize("name", ["etcd", "consul"])
def test_a_claim_over_http_whose_reply_is_lost_leaks_no_worker(
    request, name, new_host, new_proxy, unique_name
):
    server = request.getfixturevalue(name)
    new_host(coordinator=server.url, namespace=unique_name, worker=0).start_snowflake()
    proxy = new_proxy(server)
    proxy.drop_reply(b"/txn")
    child = new_host(
        coordinator=proxy.url, namespace=unique_name, worker_range="5-5", timeout="30s"
    ).start_snowflake()
    assert get_worker(child.next()) == 5 and proxy.dropped_reply_count == 1


def test_etcd_key_that_is_recreated_with_the_same_version_is_seen_to_differ(
    etcd, new_host, new_proxy, unique_name
):
    def read_key(name):
        return etcd.call("POST", "/v3/kv/range", {"key": encode_base64(f"/rimeid/sequences/{name}")})["kvs"][
            0
        ]

    def recreate_key():
        old = read_key(unique_name)
        etcd.call("POST", "/v3/kv/deleterange", {"key": old["key"]})
        for _ in range(int(old["version"])):
            etcd.call(
                "POST", "/v3/kv/put", {"key": old["key"], "value": read_key(f"{unique_name}-high")["value"]}
            )

    start_sequence(new_host(store=etcd.url), f"{unique_name}-high", start=10**6)
    proxy = new_proxy(etcd)
    child = start_sequence(new_host(store=proxy.url), unique_name)
    proxy.run_before_request(b"/txn", recreate_key)
    numbers = child.take(100)
    assert_increasing(numbers)
    assert numbers[-1] > 10**6


def test_consul_reads_are_consistent_and_every_write_moves_the_index(
    consul, new_host, new_proxy, unique_name
):
    proxy = new_proxy(consul)
    child = new_host(
        coordinator=f"{proxy.url}/{unique_name}/a b?dc=dc1", worker=3, lease="1s"
    ).start_snowflake()
    entries = []
    for _ in range(3):
        wait_for_renewals(child)
        entries += consul.call("GET", f"/v1/kv/{unique_name}/a%20b/namespaces/default/workers/3?consistent")
    for field in ("Value", "Flags", "ModifyIndex"):
        assert_distinct([entry[field] for entry in entries])
    reads = [chunk.splitlines()[0] for chunk in proxy.recent_requests if chunk.startswith(b"GET /v1/kv/")]
    assert reads and all(b"?consistent&dc=dc1" in line for line in reads)


@pytest.mark.parametrize("name", ["etcd", "consul"])
def test_the_date_header_tells_a_host_that_it_is_ahead(request, name, new_host, unique_name):
    with assert_fails("ClockSkew"):
        new_host(
            coordinator=request.getfixturevalue(name).url, namespace=unique_name, offset=600
        ).start_snowflake()


@pytest.mark.parametrize("scheme", ["etcd", "consul"])
def test_credentials_follow_no_redirect_and_no_proxy_variable(scheme, new_host, start_fake_server):
    redirected_clients = []
    redirect_target = start_fake_server(redirected_clients.append)

    def redirect(client):
        while client.recv(4096):
            client.sendall(
                f"HTTP/1.1 307 Moved\r\nLocation: http://{redirect_target}/\r\nContent-Length: 0\r\n\r\n".encode()
            )

    host = new_host(coordinator=f"{scheme}://app:secret@{start_fake_server(redirect)}")
    host.env |= {"http_proxy": f"http://{redirect_target}", "ALL_PROXY": f"http://{redirect_target}"}
    host.env |= {"no_proxy": "", "NO_PROXY": ""}
    with assert_fails("StoreUnavailable", "307"):
        host.start_snowflake()
    assert not redirected_clients


@pytest.mark.parametrize(("scheme", "name"), [("zk", "etcd"), ("etcd", "consul"), ("consul", "etcd")])
def test_the_port_of_another_server_is_an_error(request, scheme, name, new_host):
    address = request.getfixturevalue(name).address
    host = new_host(coordinator=f"{scheme}://{address}", timeout="500ms")
    wait_for_error(host.start_snowflake, "StoreUnavailable", address)


def test_a_reply_that_claims_to_be_huge_is_refused(new_host, start_fake_server):
    def send_huge_length(client):
        client.recv(100)
        client.sendall(struct.pack(">i", 2**31 - 1))
        client.recv(100)

    host = new_host(coordinator=f"zk://{start_fake_server(send_huge_length)}", timeout="1s")
    wait_for_error(host.start_snowflake, "StoreUnavailable", "ZooKeeper")


@pytest.mark.parametrize(
    ("scheme", "start"),
    [("zk", struct.pack(">i", 10**6)), ("etcd", b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")],
    ids=["zk", "etcd"],
)
def test_a_reply_that_arrives_slowly_times_out(scheme, start, new_host, start_fake_server):
    connections = []

    def send_slowly(client):
        connections.append(client)
        client.sendall(start)
        while True:
            time.sleep(0.05)
            client.sendall(b"0")

    child = new_host(
        coordinator=f"{scheme}://{start_fake_server(send_slowly)}", timeout="300ms"
    ).start_python()
    with assert_duration_below(10), assert_fails("StoreUnavailable"):
        child.run("rimeid.next_id()")
    wait_until(lambda: len(connections) > 1, "a second attempt")

"""A server that can lose an acknowledged write is refused, and a write that may be lost is not used."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import rimeid

from harness.assertions import assert_fails
from harness.consul import Consul
from harness.mysql import MariaDb
from harness.postgres import Postgres
from harness.redis import NewerRedis, Redis, RedisCluster, Valkey
from harness.waiting import retry_call, wait_until
from harness.zookeeper import Ensemble, ZooKeeper
from stores.support import add_query, open_sequence

# The first test may build the Rust executables.
pytestmark = pytest.mark.timeout(1200)


def assert_refused_unless_unchecked(url, *substrings, name="orders"):
    with assert_fails("StoreUnsafe", "durability=unchecked", *substrings):
        open_sequence(url, name)
    assert open_sequence(add_query(url, "durability=unchecked"), name).next() == 1


def wait_for_error(generator, substring):
    wait_until(lambda: substring in (generator.stats()["last_error"] or ""), f"an error with {substring!r}")


def test_a_zookeeper_ensemble_before_3_9_4_is_refused(inspect_store, zookeeper):
    with Ensemble("debian") as ensemble:
        assert_refused_unless_unchecked(ensemble.url, "ZooKeeper 3.8", "3.9.4")
        assert inspect_store(ensemble.url)["server_version"].startswith("Failed")
        assert inspect_store(f"{ensemble.url}?durability=unchecked")["server_version"].startswith("Warning")
        # The host that the client connects to is not the only one checked.
        findings = [inspect_store(f"{zookeeper.url},{ensemble.nodes[0].address}") for _ in range(5)]
        assert sum(finding["server_version"].startswith("Failed") for finding in findings) == 5


def test_zookeeper_is_asked_once_and_an_unresponsive_host_is_not_asked_again(
    zookeeper, new_proxy, unique_name
):
    live, unresponsive = new_proxy(zookeeper), new_proxy(zookeeper)
    unresponsive.black_hole()
    for index in range(6):
        # A different path needs a new connection.
        assert (
            open_sequence(f"{live.url},{unresponsive.address}/{unique_name}/{index}", timeout="4m").next()
            == 1
        )
    wait_until(lambda: b"srvr" in unresponsive.recent_requests, "the request to the unresponsive host")
    assert [list(proxy.recent_requests).count(b"srvr") for proxy in (live, unresponsive)] == [1, 1]


def test_srvr_needs_no_whitelist_and_works_inside_tls(certs, inspect_store):
    with ZooKeeper(certs=certs, **{"4lw.commands.whitelist": "ruok"}) as server:
        assert re.fullmatch(
            r"Ok: ZooKeeper 3\.8\.\d+ \(standalone\)", inspect_store(server.tls_url)["server_version"]
        )


@pytest.mark.parametrize(("version", "expected"), [("3.5.0", "Failed"), ("3.5.2", "Failed"), ("3.5.3", "Ok")])
def test_etcd_releases_that_can_skip_an_entry_are_refused(inspect_store, version, expected):
    """No package of these releases is available, so a fake server reports their version."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"health": "true", "etcdserver": version}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        url = f"etcd://127.0.0.1:{server.server_port}"
        assert inspect_store(url)["server_version"].startswith(expected)
        if expected == "Failed":
            with assert_fails("StoreUnsafe", version, "3.5.3", "durability=unchecked"):
                open_sequence(url)
        server.shutdown()


def test_a_consul_development_agent_is_refused():
    class DevelopmentConsul(Consul):
        def command(self):
            del self.config["data_dir"], self.config["bootstrap"]
            return [*super().command(), "-dev"]

    with DevelopmentConsul() as server:
        assert_refused_unless_unchecked(server.url, "-dev")


def test_mysql_settings_that_lose_commits_are_refused(inspect_store):
    with MariaDb(log_bin="binlog", innodb_flush_log_at_trx_commit=2) as server:
        assert_refused_unless_unchecked(server.url, "innodb_flush_log_at_trx_commit=2", name="first")
        assert inspect_store(server.url)["durability"].startswith("Failed")
        server.sql("SET GLOBAL innodb_flush_log_at_trx_commit = 1")
        assert_refused_unless_unchecked(server.url, "sync_binlog=0", name="second")
        with assert_fails("StoreUnsafe", "sync_binlog=0"):
            open_sequence(f"{server.url}?tickets=Tickets64")
        server.sql("SET GLOBAL sync_binlog = 1")
        assert open_sequence(server.url, "third").next() == 1


@pytest.mark.parametrize("engine", ["MyISAM", "MEMORY", "Aria"])
def test_a_table_without_transactions_is_refused(mariadb, unique_name, engine):
    mariadb.create_leaf_table(unique_name)
    mariadb.sql(f"ALTER TABLE {unique_name} ENGINE={engine}")
    narrow_url = mariadb.user_with(unique_name, "SELECT, INSERT, UPDATE", unique_name)
    assert_refused_unless_unchecked(f"{narrow_url}?table={unique_name}", f"ENGINE={engine}", "ENGINE=InnoDB")
    columns = "id bigint AUTO_INCREMENT PRIMARY KEY, stub char(1) UNIQUE"
    mariadb.sql(f"CREATE TABLE {unique_name}_tickets ({columns}) ENGINE={engine}")
    assert_refused_unless_unchecked(f"{mariadb.url}?tickets={unique_name}_tickets", f"ENGINE={engine}")


def test_postgres_without_fsync_is_refused():
    with Postgres(fsync="off") as server:
        assert_refused_unless_unchecked(server.url, "fsync=off")


def test_an_unlogged_table_is_refused(postgres, inspect_store, unique_name):
    postgres.create_leaf_table(unique_name)
    postgres.sql(f"ALTER TABLE {unique_name} SET UNLOGGED")
    url = f"{postgres.user_with(unique_name, 'SELECT, INSERT, UPDATE', unique_name)}?table={unique_name}"
    assert_refused_unless_unchecked(url, "UNLOGGED", "SET LOGGED")
    assert "UNLOGGED" in inspect_store(url)["durability"]


def test_a_cancelled_wait_for_the_synchronous_standby_is_a_failed_write():
    with Postgres(client_min_messages="error") as server, ThreadPoolExecutor(1) as executor:
        orders = rimeid.OrderNumbers("orders", store=server.url, pattern="%Y", timeout="1m")
        first = orders.next()
        server.sql("ALTER SYSTEM SET synchronous_standby_names = 'absent'; SELECT pg_reload_conf()")
        wait_until(lambda: server.sql("SHOW synchronous_standby_names") == [["absent"]], "the reload")
        # The checkpointer makes the setting effective.
        server.sql("CHECKPOINT")
        call = executor.submit(orders.next)
        cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
        wait_until(lambda: server.sql(cancel), "the commit to wait")
        wait_for_error(orders, "synchronous standby")
        assert not call.done()
        server.sql("ALTER SYSTEM RESET synchronous_standby_names; SELECT pg_reload_conf()")
        assert int(call.result()) > int(first) + 1


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"appendfsync": "everysec"}, "appendfsync everysec"),
        ({"no_appendfsync_on_rewrite": "yes"}, "no-appendfsync-on-rewrite"),
        ({"rename_command": 'CONFIG ""'}, "+config|get"),
    ],
)
def test_redis_without_waitaof_must_sync_every_write(settings, expected):
    with Redis(**settings) as server:
        assert_refused_unless_unchecked(server.url, "WAITAOF", expected)


@pytest.mark.parametrize("server_class", [NewerRedis, Valkey])
def test_an_error_from_waitaof_is_a_failed_write(server_class):
    with server_class() as server, ThreadPoolExecutor(1) as executor:
        orders = rimeid.OrderNumbers("orders", store=server.url, pattern="%Y", timeout="1m")
        first = orders.next()
        server.call("ACL", "SETUSER", "default", "-waitaof")
        with assert_fails("StoreUnavailable", "waitaof"):
            orders.next()
        server.call("ACL", "SETUSER", "default", "+waitaof")
        second = retry_call(orders.next, "StoreUnavailable")

        server.call("CONFIG", "SET", "appendfsync", "no")
        call = executor.submit(orders.next)
        blocked = wait_until(
            lambda: re.search(r"(?m)^id=(\d+) .*flags=b .*cmd=waitaof", server.call("CLIENT", "LIST"))
        )
        assert server.call("CLIENT", "UNBLOCK", blocked[1], "ERROR") == "1"
        wait_for_error(orders, "UNBLOCKED")
        assert not call.done()
        server.call("CONFIG", "SET", "appendfsync", "always")
        # Only a later write makes the server sync those before it.
        server.call("SET", "sync", "1")
        assert int(first) < int(second) < int(call.result()) - 1


def test_a_cluster_write_waits_for_a_replica_that_the_master_has_lost():
    with RedisCluster(cluster_node_timeout=600_000) as cluster:
        cluster.replica.pause()
        cluster.owner.call("CLIENT", "KILL", "TYPE", "replica")
        assert "connected_slaves:0" in cluster.owner.call("INFO", "replication")
        orders = rimeid.OrderNumbers("orders", store=cluster.owner.url, timeout="2s")
        with assert_fails("StoreUnavailable"):
            orders.next()
        wait_for_error(orders, "replica")
        cluster.replica.resume()
        assert retry_call(orders.next, "StoreUnavailable")

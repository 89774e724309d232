"""Every client of a SQL store reaches the same table on the same server."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import rimeid

from harness.assertions import assert_distinct, assert_fails
from harness.mysql import GaleraNode, MariaDb, MariaDbReplica
from stores.support import open_sequence

# The first test may build the Rust executables.
pytestmark = pytest.mark.timeout(1200)


def test_a_writable_replica_is_used_only_with_failover(inspect_store):
    with MariaDb(log_bin="binlog", sync_binlog=1) as primary, MariaDbReplica(primary) as replica:
        url = f"jdbc:mysql://{primary.address},{replica.address}/ids?user=app&password={primary.password}"
        orders = rimeid.OrderNumbers("orders", store=url)
        orders.next()
        replica.wait_for_primary()
        assert inspect_store(url)["replicas"].startswith("Warning: 1 asynchronous")
        records = replica.sql("SELECT * FROM rimeid_records")
        primary.pause()
        with assert_fails("StoreUnavailable"):
            rimeid.OrderNumbers("orders", store=url, timeout="2s").next()
        primary.kill()
        assert "failover=true" in inspect_store(url)["connection"]
        assert replica.sql("SELECT * FROM rimeid_records") == records
        assert (
            rimeid.OrderNumbers("orders", store=f"{url}&failover=true", timeout="30s").next().endswith("02")
        )


def test_a_host_with_innodb_read_only_is_skipped(mariadb, unique_name):
    with MariaDb() as reader:
        reader.sql("SHUTDOWN")
        reader.process.wait()
        reader.settings["innodb_read_only"] = "ON"
        reader.start()
        url = mariadb.url.replace(mariadb.address, f"{reader.address},{mariadb.address}")
        assert open_sequence(url, unique_name).next() == 1


def test_two_galera_nodes_never_share_a_number(new_host, inspect_store):
    with GaleraNode() as first, GaleraNode(first) as second:
        children = [new_host(store=node.url, timeout="1m").start_python() for node in (first, second)]
        for child in children:
            child.run("s = rimeid.Sequence('a', start=1, step=1, max_step=1); o = rimeid.OrderNumbers('a')")
        for child in children:
            child.send("[int(g.next()) for _ in range(100) for g in (s, o)]")
        assert_distinct(*[child.receive() for child in children])
        assert "Galera" in inspect_store(first.url)["replicas"]
        with assert_fails("StoreUnsafe", "wsrep_auto_increment_control"):
            open_sequence(f"{first.url} {second.url}?tickets=Tickets64")


def test_no_statement_matches_the_read_rule_of_proxysql(mariadb, new_proxy, unique_name):
    """ProxySQL's read/write split sends `^SELECT` to the readers, which may be stale and are read-only."""
    proxy = new_proxy(mariadb)
    open_sequence(proxy.url, unique_name).next()
    rimeid.OrderNumbers(unique_name, store=proxy.url).next()
    statements = [request[5:] for request in proxy.recent_requests if request[3:5] == b"\0\3"]
    assert any(b"SELECT value" in statement for statement in statements)
    assert not any(re.match(rb"(?i)\s*SELECT", statement) for statement in statements)


@pytest.fixture
def two_users(postgres, unique_name):
    """The URLs of two users of a new database, each with a schema of its own name."""
    postgres.sql(f"CREATE DATABASE {unique_name}")
    users = [f"{unique_name}_a", f"{unique_name}_b"]
    for user in users:
        postgres.sql(f"CREATE USER {user} PASSWORD 'secret'; CREATE SCHEMA AUTHORIZATION {user}", unique_name)
    return [f"postgres://{user}:secret@{postgres.address}/{unique_name}" for user in users]


def test_no_table_is_created_beside_one_in_another_users_schema(two_users, unique_name, inspect_store):
    first, second = two_users
    assert open_sequence(first).next() == 1
    rimeid.Snowflake(coordinator=first, worker=5)
    with assert_fails("StoreUnsafe", "leaf_alloc", f"schema={unique_name}_a"):
        open_sequence(second)
    with assert_fails("StoreUnsafe", "rimeid_records"):
        rimeid.OrderNumbers("orders", store=second).next()
    assert inspect_store(second)["durability"].startswith("Failed")
    assert open_sequence(f"{second}?schema={unique_name}_b").next() == 1


def test_only_one_of_two_concurrent_users_creates_the_table(postgres, two_users, unique_name):
    with ThreadPoolExecutor(2) as executor:
        errors = [call.exception() for call in [executor.submit(open_sequence, url) for url in two_users]]
    assert [error.kind for error in errors if error] == ["StoreUnsafe"]
    assert postgres.sql("SELECT count(*) FROM pg_tables WHERE tablename = 'leaf_alloc'", unique_name) == [
        ["1"]
    ]


@pytest.mark.parametrize("query", ["currentSchema=public,{}", "options=-c%20search_path%3Dpublic,{}"])
def test_the_table_is_found_anywhere_on_the_search_path(two_users, unique_name, query):
    open_sequence(two_users[0], start=500)
    assert open_sequence(f"{two_users[0]}?{query.format(f'{unique_name}_a')}").next() >= 500


@pytest.mark.parametrize("name", ["mariadb", "postgres"])
def test_no_row_is_inserted_unless_biz_tag_is_unique(request, name, unique_name):
    server = request.getfixturevalue(name)
    columns = "biz_tag varchar(128), max_id bigint, step int, UNIQUE (biz_tag, step)"
    server.sql(f"CREATE TABLE {unique_name} ({columns}); INSERT INTO {unique_name} VALUES ('old', 7, 1)")
    url = f"{server.user_with(unique_name, 'SELECT, INSERT, UPDATE', unique_name)}?table={unique_name}"
    assert open_sequence(url, "old").next() == 7
    with assert_fails("StoreUnsafe", "unique index on biz_tag"):
        open_sequence(url, "new")
    assert server.sql(f"SELECT biz_tag FROM {unique_name}") == [["old"]]
    server.sql(f"ALTER TABLE {unique_name} ADD UNIQUE (biz_tag)")
    assert open_sequence(url, "new").next() == 1

"""The findings behind `rimeid check`."""

import pytest

from harness.consul import Consul
from harness.etcd import Etcd
from harness.redis import Redis
from harness.server import reserve_port
from stores.support import open_sequence

# The first test may build the Rust executables.
pytestmark = pytest.mark.timeout(1200)


def assert_all_ok(findings):
    assert len(findings) == 6 and all(finding.startswith("Ok") for finding in findings.values()), findings


def test_inspection_of_an_empty_store_creates_nothing(
    inspect_store, tmp_path, zookeeper, etcd, consul, redis, unique_name
):
    def read_state():
        return (
            list(tmp_path.iterdir()),
            zookeeper.metric("znode_count"),
            etcd.status()["header"]["revision"],
            consul.call("GET", "/v1/kv/?keys"),
            redis.call("INFO", "keyspace"),
        )

    state = read_state()
    urls = [f"{server.url}/{unique_name}/ids" for server in (zookeeper, etcd, consul)]
    for url in [f"file://{tmp_path}/store", f"{redis.url}/9", *urls]:
        assert_all_ok(inspect_store(url))
    assert read_state() == state


@pytest.mark.parametrize("name", ["mariadb", "postgres"])
def test_sql_rights_are_reported_and_no_table_is_created(request, name, inspect_store, unique_name):
    server = request.getfixturevalue(name)
    owner = "OWNER app" if name == "postgres" else f"; GRANT ALL ON {unique_name}.* TO app"
    server.sql(f"CREATE DATABASE {unique_name} {owner}")
    url = server.url.replace("/ids", f"/{unique_name}")
    assert_all_ok(inspect_store(url))
    assert server.sql("\\dt" if name == "postgres" else "SHOW TABLES", unique_name) == []

    server.create_leaf_table(unique_name)
    reader_url = f"{server.user_with(unique_name, 'SELECT', unique_name)}?table={unique_name}"
    assert inspect_store(reader_url)["rights"].startswith(
        f"Failed: sequences need UPDATE, INSERT on {unique_name}"
    )
    server.sql(f"GRANT UPDATE ON {unique_name} TO {unique_name}")
    assert inspect_store(reader_url)["rights"].startswith("Warning: new sequences need INSERT")


def test_ticket_servers_are_inspected(mariadb, inspect_store, unique_name):
    url = f"{mariadb.url}?tickets={unique_name}"
    assert_all_ok(inspect_store(url))
    assert mariadb.sql(f"SHOW TABLES LIKE '{unique_name}'") == []


def test_missing_write_rights_are_reported(inspect_store, zookeeper, unique_name):
    open_sequence(f"zk://app:sesame@{zookeeper.address}/{unique_name}")
    assert inspect_store(f"{zookeeper.url}/{unique_name}/other")["rights"].startswith("Failed")
    with Redis(user="app on >secret ~rimeid:* +@all -hset") as server:
        assert (
            "Failed: the user needs +hset" in inspect_store(f"redis://app:secret@{server.address}")["rights"]
        )
    with Etcd(password="secret") as server:
        assert inspect_store(f"etcd://{server.address}")["rights"].startswith("Failed")
    with Consul(token="secret") as server:
        server.call("PUT", "/v1/acl/policy", {"Name": "read", "Rules": 'key_prefix "" { policy = "read" }'})
        token = server.call("PUT", "/v1/acl/token", {"Policies": [{"Name": "read"}]})["SecretID"]
        assert inspect_store(f"consul://{token}@{server.address}")["rights"].startswith("Failed")


def test_an_unreachable_store_has_one_finding(inspect_store):
    [(name, finding)] = inspect_store(f"redis://:secret@127.0.0.1:{reserve_port()}").items()
    assert name == "connection" and finding.startswith("Failed") and "secret" not in finding

"""Runs behaviour.rs against every store, in each of the ways that it can be reached."""

import os

import pytest

from harness.commands import run_command
from harness.consul import Consul
from harness.etcd import Etcd
from harness.mysql import MariaDb, MySql
from harness.postgres import PgBouncer, Postgres
from harness.redis import NewerRedis, Redis, RedisCluster, RedisSentinel, Valkey
from harness.server import reserve_port

# The first test builds the suite, which takes minutes in a fresh clone.
pytestmark = pytest.mark.timeout(1200)


@pytest.fixture
def run_suite(executables):
    def run(url):
        assert " 0 passed" not in run_command(
            executables["behaviour"], env=os.environ | {"STORE_UNDER_TEST": url}
        )

    return run


def test_file(run_suite, tmp_path):
    run_suite(f"file://{tmp_path}/not yet made")


@pytest.mark.parametrize("name", ["zookeeper", "etcd", "consul", "redis", "mariadb", "postgres"])
def test_server_listed_after_a_dead_host(run_suite, request, name):
    server = request.getfixturevalue(name)
    url = server.url.replace(server.address, f"127.0.0.1:{reserve_port()},{server.address}")
    run_suite(f"{url}?failover=true" if name == "mariadb" else url)


@pytest.mark.parametrize(
    ("server_class", "secret"),
    [
        (Etcd, "password"),
        (Consul, "token"),
        (Redis, "password"),
        (MariaDb, "password"),
        (Postgres, "password"),
    ],
)
def test_tls_and_password(run_suite, certs, server_class, secret):
    with server_class(certs=certs, **{secret: "sesame"}) as server:
        run_suite(server.url)


def test_zookeeper_chroot_and_password(run_suite, zookeeper, unique_name):
    run_suite(f"zk://app:sesame@{zookeeper.address}/{unique_name}/ids")


@pytest.mark.parametrize("server_class", [MySql, NewerRedis, Valkey])
def test_newer_server(run_suite, server_class):
    with server_class() as server:
        run_suite(server.url)


def test_pgbouncer(run_suite, postgres):
    with PgBouncer(postgres) as bouncer:
        run_suite(bouncer.url)


def test_redis_sentinel(run_suite):
    with RedisSentinel(password="sesame", sentinel_password="other") as servers:
        run_suite(servers.url)


def test_redis_cluster(run_suite):
    with RedisCluster() as cluster:
        run_suite(cluster.nodes[0].url)

"""Fixtures for every test under tests/."""

import os
import uuid

import pytest

from harness.certs import Certs
from harness.consul import Consul
from harness.etcd import Etcd
from harness.hosts import Host
from harness.mysql import MariaDb
from harness.postgres import Postgres
from harness.proxy import Proxy
from harness.redis import Redis
from harness.zookeeper import ZooKeeper

SERVER_FIXTURES = {"zookeeper", "etcd", "consul", "redis", "mariadb", "postgres"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="deselect tests that need a server or are slow")


def is_quick(item):
    """False for a test that uses a server fixture, also by a parameter, or that raises its own time limit."""
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else []
    names = {*item.fixturenames, *(value for value in parameters if isinstance(value, str))}
    return names.isdisjoint(SERVER_FIXTURES) and not item.get_closest_marker("timeout")


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
        items[:] = filter(is_quick, items)


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path_factory, monkeypatch):
    """Isolates each test from the user's options, state directory and /dev/shm."""
    for name in [name for name in os.environ if name.startswith("RIMEID_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("RIMEID_STATE_DIR", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("RIMEID_RUNTIME_DIR", str(tmp_path_factory.mktemp("runtime")))


@pytest.fixture
def unique_name():
    """A name that no other test uses on a shared server."""
    return f"t{uuid.uuid4().hex[:12]}"


@pytest.fixture
def new_host(tmp_path):
    """Creates a `Host`, whose processes are killed after the test."""
    hosts = []

    def create(**options):
        hosts.append(Host(tmp_path, **options))
        return hosts[-1]

    yield create
    for host in hosts:
        host.kill()
        # Pytest keeps the directories of recent runs, and these files can total hundreds of megabytes.
        for path in [*host.dir.glob("ids-*"), *host.dir.glob("stdout-*")]:
            path.unlink()


@pytest.fixture
def new_proxy():
    """Creates a `Proxy` for a server. It is stopped after the test."""
    proxies = []

    def create(server, **options):
        proxies.append(Proxy(server, **options))
        return proxies[-1]

    yield create
    for proxy in proxies:
        proxy.stop()


@pytest.fixture(scope="session")
def certs(tmp_path_factory):
    return Certs(tmp_path_factory.mktemp("tls"))


def create_server_fixtures(name, server_class):
    """Returns the fixtures for one server that the whole run shares. It is running at the start of each test."""

    @pytest.fixture(scope="session", name=f"{name}_session")
    def start_server():
        with server_class() as server:
            yield server

    @pytest.fixture(name=name)
    def get_server(request):
        server = request.getfixturevalue(f"{name}_session")
        yield server.start()
        server.resume()

    return start_server, get_server


_zookeeper, zookeeper = create_server_fixtures("zookeeper", ZooKeeper)
_etcd, etcd = create_server_fixtures("etcd", Etcd)
_consul, consul = create_server_fixtures("consul", Consul)
_redis, redis = create_server_fixtures("redis", Redis)
_mariadb, mariadb = create_server_fixtures("mariadb", MariaDb)
_postgres, postgres = create_server_fixtures("postgres", Postgres)

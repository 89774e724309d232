import contextlib
import functools
import socketserver
import threading

import pytest


@pytest.fixture
def new_fleet_host(new_host, zookeeper, unique_name):
    """Creates hosts that lease from one ZooKeeper, in a unique namespace."""
    return functools.partial(new_host, coordinator=zookeeper.url, namespace=unique_name, timeout="30s")


@pytest.fixture
def proxy(new_proxy, zookeeper):
    """A fault-injecting proxy for ZooKeeper."""
    return new_proxy(zookeeper)


@pytest.fixture
def start_fake_server():
    """Starts a TCP server that calls `serve(socket)` for each connection, and returns its address."""
    servers = []

    def start(serve):
        def handle(client, *_):
            with contextlib.suppress(OSError):
                serve(client)

        servers.append(socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle))
        servers[-1].daemon_threads = True
        threading.Thread(target=servers[-1].serve_forever, args=(0.05,), daemon=True).start()
        return "{}:{}".format(*servers[-1].server_address)

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()

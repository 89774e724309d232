"""Redis: alone, behind Sentinel, or as a cluster."""

import subprocess

from harness.mysql import NEWER
from harness.server import Cluster, Server, find_program, reserve_port
from harness.waiting import wait_until


class Redis(Server):
    """Durable unless `settings`, which are lines of redis.conf, say otherwise.

    With `certs` it accepts only TLS.
    """

    scheme = "redis"

    def __init__(self, certs=None, client_certs=False, password=None, **settings):
        super().__init__()
        self.certs, self.client_certs, self.password = certs, client_certs, password
        self.settings = {"port": self.port, "bind": "127.0.0.1", "dir": self.data, **self.defaults()}
        if password:
            self.settings |= {"requirepass": password, "masterauth": password}
        if certs:
            self.settings |= {
                "port": 0,
                "tls_port": self.port,
                "tls_cert_file": certs.server_cert,
                "tls_key_file": certs.server_key,
                "tls_ca_cert_file": certs.ca,
                "tls_auth_clients": "yes" if client_certs else "no",
            }
        self.settings |= settings

    def defaults(self):
        return {"appendonly": "yes", "appendfsync": "always", "save": '""', "repl_diskless_sync_delay": 0}

    @property
    def url(self):
        credentials = f":{self.password}@" if self.password else ""
        if not self.certs:
            return f"redis://{credentials}{self.address}"
        identity = f"&cert={self.certs.client_cert}&key={self.certs.client_key}" if self.client_certs else ""
        return f"rediss://{credentials}{self.address}?ca={self.certs.ca}{identity}"

    def prepare(self):
        lines = [f"{name.replace('_', '-')} {value}\n" for name, value in self.settings.items()]
        (self.data / "redis.conf").write_text("".join(lines))

    def command(self):
        return [find_program("redis-server"), self.data / "redis.conf"]

    def ready(self):
        return self.call("PING") == "PONG"

    def call(self, *command):
        """The reply to a command, as redis-cli prints it."""
        client = [find_program("redis-cli"), "-h", "127.0.0.1", "-p", self.port]
        if self.password:
            client += ["--no-auth-warning", "-a", self.password]
        if self.certs:
            client += ["--tls", "--cacert", self.certs.ca]
            client += ["--cert", self.certs.client_cert, "--key", self.certs.client_key]
        arguments = [*map(str, [*client, *command])]
        done = subprocess.run(arguments, check=False, capture_output=True, text=True, timeout=30)
        return done.stdout.strip()

    def is_master(self):
        return self.running and self.call("ROLE").startswith("master")

    def wait_for_replicas(self, count):
        wait_until(lambda: self.call("INFO", "replication").count("state=online") == count, "the replicas")


class NewerRedis(Redis):
    """A release that has WAITAOF."""

    def command(self):
        return [NEWER / "redis-server", *super().command()[1:]]


class Valkey(Redis):
    def command(self):
        return [NEWER.parents[1] / "valkey/bin/valkey-server", *super().command()[1:]]


class Sentinel(Redis):
    """Watches `master` under the name `ids`, with a quorum of one."""

    def __init__(self, master, password=None, **settings):
        watch = {"sentinel monitor": f"ids 127.0.0.1 {master.port} 1"}
        watch |= {"sentinel down_after_milliseconds": "ids 1500", "sentinel failover_timeout": "ids 5000"}
        if master.password:
            watch["sentinel auth_pass"] = f"ids {master.password}"
        super().__init__(password=password, **watch, **settings)
        self.settings.pop("masterauth", None)

    def defaults(self):
        return {}

    def command(self):
        return [*super().command(), "--sentinel"]


class RedisSentinel(Cluster):
    """A master, a replica and a Sentinel."""

    def __init__(self, password=None, sentinel_password=None):
        master = Redis(password=password)
        self.servers = [master, Redis(password=password, replicaof=f"127.0.0.1 {master.port}")]
        self.sentinel = Sentinel(master, sentinel_password)
        super().__init__([*self.servers, self.sentinel])

    @property
    def url(self):
        password, own = self.servers[0].password, self.sentinel.password
        credentials = f":{password}@" if password else ""
        extra = f"&sentinel_password={own}" if own and own != password else ""
        return f"redis://{credentials}{self.sentinel.address}?sentinel=ids{extra}"

    def start(self):
        # A Sentinel looks for replicas at its start, and then only every ten seconds.
        for server in self.servers:
            server.start()
        self.master().wait_for_replicas(1)
        self.sentinel.start()
        wait_until(lambda: "link-status\nok" in self.sentinel.call("SENTINEL", "REPLICAS", "ids"), "Sentinel")
        return self

    def master(self):
        return next(server for server in self.servers if server.is_master())


class RedisCluster(Cluster):
    """Three masters and a replica of the last, which has the slots from 2 on, and so rimeid's."""

    def __init__(self, **settings):
        self.buses = [reserve_port() for _ in range(4)]
        settings = {"cluster_enabled": "yes", "cluster_node_timeout": 2000, **settings}
        super().__init__([Redis(cluster_port=bus, **settings) for bus in self.buses])
        *_, self.owner, self.replica = self.nodes

    def start(self):
        super().start()
        for epoch, (node, slots) in enumerate(zip(self.nodes, [(0, 0), (1, 1), (2, 16383)], strict=False), 1):
            node.call("CLUSTER", "SET-CONFIG-EPOCH", epoch)
            node.call("CLUSTER", "ADDSLOTSRANGE", *slots)
        for node in self.nodes:
            for other, bus in zip(self.nodes, self.buses, strict=True):
                if other.port > node.port:
                    node.call("CLUSTER", "MEET", "127.0.0.1", other.port, bus)
        owner = self.owner.call("CLUSTER", "MYID")
        wait_until(lambda: self.replica.call("CLUSTER", "REPLICATE", owner) == "OK", "the nodes to meet")
        self.owner.wait_for_replicas(1)
        for node in self.nodes:
            wait_until(lambda node=node: self._is_whole(node, owner), "the cluster")
        return self

    @staticmethod
    def _is_whole(node, owner):
        return "state:ok" in node.call("CLUSTER", "INFO") and "slave" in node.call(
            "CLUSTER", "REPLICAS", owner
        )

"""etcd, alone or as a cluster."""

from harness.server import Cluster, find_program, reserve_port
from harness.waiting import wait_until
from harness.web import HttpServer


class Etcd(HttpServer):
    """With `password`, authentication is on and the user is `root`. `flags` go to the server."""

    scheme = "etcd"

    def __init__(self, certs=None, client_certs=False, password=None, flags=()):
        super().__init__(certs, client_certs)
        self.password, self.flags = password, flags
        self.name = f"node{self.port}"
        self.peer_url = f"http://127.0.0.1:{reserve_port()}"
        self.members = [self]

    @property
    def url(self):
        credentials = f"root:{self.password}@" if self.password else ""
        return f"etcd://{credentials}{self.address}{self.query}"

    def command(self):
        clients = f"{'https' if self.certs else 'http'}://{self.address}"
        flags = {
            "name": self.name,
            "data-dir": self.data,
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": self.peer_url,
            "initial-advertise-peer-urls": self.peer_url,
            "initial-cluster": ",".join(f"{node.name}={node.peer_url}" for node in self.members),
            "bcrypt-cost": 4,
        }
        if self.certs:
            flags |= {"cert-file": self.certs.server_cert, "key-file": self.certs.server_key}
        if self.client_certs:
            flags |= {"client-cert-auth": "true", "trusted-ca-file": self.certs.ca}
        return [find_program("etcd"), *(f"--{name}={value}" for name, value in flags.items()), *self.flags]

    def ready(self):
        return self.status().get("leader")

    def status(self):
        return self.call("POST", "/v3/maintenance/status", {})

    def provision(self):
        if self.password:
            self.call("POST", "/v3/auth/user/add", {"name": "root", "password": self.password})
            self.call("POST", "/v3/auth/role/add", {"name": "root"})
            self.call("POST", "/v3/auth/user/grant", {"user": "root", "role": "root"})
            self.call("POST", "/v3/auth/enable", {})


class EtcdCluster(Cluster):
    """Three etcd nodes."""

    def __init__(self):
        super().__init__([Etcd() for _ in range(3)])
        for node in self.nodes:
            node.members = self.nodes

    def leader(self):
        def leads(node):
            status = node.status()
            return status.get("leader") == status["header"]["member_id"]

        return wait_until(lambda: next((n for n in self.nodes if n.running and leads(n)), None), "a leader")

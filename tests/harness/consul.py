"""A Consul server."""

import json
import os
from pathlib import Path

from harness.server import find_program, reserve_port
from harness.web import HttpServer

#: Where `make setup` installs it.
INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rimeid/consul/bin"


class Consul(HttpServer):
    """With `token`, ACLs deny everything to a client without it."""

    scheme = "consul"

    def __init__(self, certs=None, client_certs=False, token=None):
        super().__init__(certs, client_certs)
        self.token = token
        ports = dict.fromkeys(["dns", "http", "https", "grpc", "serf_wan"], -1)
        ports |= {
            "https" if certs else "http": self.port,
            "serf_lan": reserve_port(),
            "server": reserve_port(),
        }
        self.config = {
            "server": True,
            "bootstrap": True,
            "node_name": f"node{self.port}",
            "data_dir": str(self.data),
            "bind_addr": "127.0.0.1",
            "client_addr": "127.0.0.1",
            "ports": ports,
            "disable_update_check": True,
            "performance": {"raft_multiplier": 1},
            "log_level": "warn",
        }
        if certs:
            files = {"ca_file": certs.ca, "cert_file": certs.server_cert, "key_file": certs.server_key}
            self.config |= {name: str(path) for name, path in files.items()}
            self.config["verify_incoming_https"] = client_certs
        if token:
            self.headers = {"X-Consul-Token": token}
            tokens = {"master": token, "agent": token}
            self.config["acl"] = {"enabled": True, "default_policy": "deny", "tokens": tokens}

    @property
    def url(self):
        credentials = f":{self.token}@" if self.token else ""
        return f"consul://{credentials}{self.address}{self.query}"

    def command(self):
        config = self.write("consul.json", json.dumps(self.config))
        return [find_program("consul", INSTALLED), "agent", "-config-file", config]

    def ready(self):
        return self.call("PUT", "/v1/kv/ready", b"yes")

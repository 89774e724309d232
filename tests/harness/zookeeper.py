"""ZooKeeper, alone or as an ensemble."""

import socket
from pathlib import Path

from harness.server import Cluster, Server, find_program, reserve_port
from harness.waiting import wait_until

FETCHED = Path(__file__).parents[2] / "build/zookeeper"
# Debian's zookeeper.jar names the rest of its class path, but not all that TLS needs.
NAMES = ["zookeeper", "slf4j-simple", "netty-codec", "netty-resolver", "netty-transport-native-unix-common"]
DEBIAN = [Path(f"/usr/share/java/{name}.jar") for name in NAMES]


def jars_of(release):
    """`debian`, the number of one of Apache's own releases, or `sound` for the one in mk/chaos.mk."""
    if release == "debian":
        return DEBIAN
    if not (jars := sorted((FETCHED / release).glob("*.jar"))):
        raise FileNotFoundError(f"ZooKeeper has not been fetched: run `make build/zookeeper/{release}/ready`")
    return jars


def _java(jars, level, main, *arguments):
    if not jars[0].exists():
        raise FileNotFoundError("ZooKeeper is not installed: run `make setup`")
    light = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
    log = {"defaultLogLevel": level, "showDateTime": "true", "dateTimeFormat": "HH:mm:ss.SSS"}
    log |= {
        f"log.org.apache.zookeeper.server.quorum.{role}SessionTracker": "warn"
        for role in ("Leader", "Learner")
    }
    logging = [f"-Dorg.slf4j.simpleLogger.{name}={value}" for name, value in log.items()]
    return [find_program("java"), *light, *logging, "-cp", ":".join(map(str, jars)), main, *arguments]


class ZooKeeper(Server):
    """With `certs` it also speaks TLS at `tls_url`; `settings` are further lines of zoo.cfg."""

    scheme = "zk"

    def __init__(
        self, certs=None, client_certs=False, myid=1, release="debian", log_level="warn", **settings
    ):
        super().__init__()
        self.certs, self.myid, self.jars, self.log_level = certs, myid, jars_of(release), log_level
        self.release = release
        #: From its next start, the seconds that it sleeps once it has stored an epoch, or `stop` for SIGSTOP.
        self.at_epoch = None
        self.settings = {
            "dataDir": self.data,
            "clientPort": self.port,
            "clientPortAddress": "127.0.0.1",
            "tickTime": 2000,
            "initLimit": 20,
            "syncLimit": 10,
            "preAllocSize": 1024,
            # Every simulated host has the same address.
            "maxClientCnxns": 0,
            "admin.enableServer": "false",
            "4lw.commands.whitelist": "*",
            **settings,
        }
        if certs:
            self.tls_port = reserve_port()
            identity = self.write(
                "identity.pem", certs.server_key.read_text() + certs.server_cert.read_text()
            )
            self.settings |= {
                "secureClientPort": self.tls_port,
                "secureClientPortAddress": "127.0.0.1",
                "serverCnxnFactory": "org.apache.zookeeper.server.NettyServerCnxnFactory",
                "ssl.keyStore.location": identity,
                "ssl.trustStore.location": certs.ca,
                "ssl.clientAuth": "need" if client_certs else "none",
            }

    @property
    def tls_url(self):
        return f"zk://127.0.0.1:{self.tls_port}?tls=true&ca={self.certs.ca}"

    def prepare(self):
        (self.data / "myid").write_text(str(self.myid))

    def command(self):
        config = self.write("zoo.cfg", "".join(f"{name}={value}\n" for name, value in self.settings.items()))
        server = _java(self.jars, self.log_level, "org.apache.zookeeper.server.quorum.QuorumPeerMain", config)
        slowed = ["env", f"LD_PRELOAD={FETCHED / 'at_epoch.so'}", f"AT_EPOCH={self.at_epoch}"]
        return [*slowed, *server] if self.at_epoch else server

    def ask(self, word):
        """The answer to a four-letter command."""
        with socket.create_connection(("127.0.0.1", self.port), 2) as connection:
            connection.sendall(word.encode())
            return connection.makefile().read()

    def ready(self):
        return "Mode: " in self.ask("srvr")

    def metric(self, name):
        """A figure from `mntr`, such as `global_sessions`."""
        return dict(line.split("\t") for line in self.ask("mntr").splitlines())[f"zk_{name}"]

    def shell(self, *commands):
        """Runs commands in ZooKeeper's own client, and returns what it prints."""
        client = _java(DEBIAN, "warn", "org.apache.zookeeper.ZooKeeperMain", "-server", self.address)
        return self.run(*client, input="\n".join([*commands, "quit\n"]))


class Ensemble(Cluster):
    """Three ZooKeeper nodes, which log their elections. rimeid refuses an ensemble of Debian's release."""

    def __init__(self, release="sound"):
        peers = {f"server.{n}": f"127.0.0.1:{reserve_port()}:{reserve_port()}" for n in (1, 2, 3)}
        super().__init__([ZooKeeper(myid=n, release=release, log_level="info", **peers) for n in (1, 2, 3)])

    def leader(self):
        def find():
            return next((n for n in self.nodes if n.running and "Mode: leader" in n.ask("srvr")), None)

        return wait_until(find, "a leader")

"""MariaDB and MySQL."""

import atexit
import getpass
import shutil
import socket
import tempfile
from pathlib import Path

from harness.server import Server, find_program, reserve_port

#: Where `make test-stores` installs the servers that Debian lacks.
NEWER = Path(__file__).parents[2] / "build/newer-servers/bin"
LEAF_TABLE = """
    CREATE TABLE {} (
        biz_tag varchar(128) NOT NULL DEFAULT '' PRIMARY KEY,
        max_id bigint NOT NULL DEFAULT 1,
        step int NOT NULL,
        description varchar(256),
        update_time timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP
    ) ENGINE=InnoDB
"""
SMALL = [
    "--innodb-buffer-pool-size=32M",
    "--innodb-log-file-size=8M",
    "--innodb-use-native-aio=0",
    "--aria-pagecache-buffer-size=4M",
    "--key-buffer-size=1M",
]


class MariaDb(Server):
    """Has the database `ids` and the user `app`, who owns it. `settings` are server variables.

    With `certs` it accepts only TLS.
    """

    scheme = "mysql"
    unprivileged = True
    _template = None

    def __init__(self, certs=None, password="app-secret", **settings):
        super().__init__()
        self.certs, self.password = certs, password
        self.socket = self.dir / "socket"
        self.settings = {"character_set_server": "utf8mb4", "max_connections": 500, **settings}
        if certs:
            self.settings |= {
                "ssl_cert": self.write("server.pem", certs.server_cert.read_text()),
                "ssl_key": self.write("server.key", certs.server_key.read_text()),
                "require_secure_transport": "ON",
            }

    @property
    def url(self):
        query = f"?ca={self.certs.ca}" if self.certs else ""
        return f"mysql://app:{self.password}@{self.address}/ids{query}"

    def prepare(self):
        # Installing takes seconds, so later servers copy the first one's files.
        if MariaDb._template:
            self.run("cp", "-R", f"{MariaDb._template}/.", self.data)
            return
        install = [
            find_program("mariadb-install-db"),
            "--no-defaults",
            f"--datadir={self.data}",
            "--skip-test-db",
        ]
        self.run(*install, "--auth-root-authentication-method=normal", *SMALL)
        MariaDb._template = self.own(tempfile.mkdtemp(prefix="rimeid-mariadb-template-"))
        atexit.register(shutil.rmtree, MariaDb._template, ignore_errors=True)
        self.run("cp", "-R", f"{self.data}/.", MariaDb._template)

    def command(self):
        return [find_program("mariadbd"), *self.flags(), *SMALL]

    def flags(self):
        where = {"datadir": self.data, "socket": self.socket, "port": self.port, "bind_address": "127.0.0.1"}
        flags = [f"--{name}={value}" for name, value in (where | self.settings).items()]
        return ["--no-defaults", "--skip-name-resolve", *flags]

    def ready(self):
        with socket.create_connection(("127.0.0.1", self.port), 1) as connection:
            return connection.recv(1)

    def provision(self):
        account = f"CREATE USER app IDENTIFIED BY '{self.password}'; GRANT ALL ON ids.* TO app"
        self.sql(f"CREATE DATABASE ids; {account}", database="mysql")

    def sql(self, script, database="ids"):
        """Runs statements as root, and returns the rows as lists of text."""
        client = [find_program("mariadb"), "--no-defaults", f"--socket={self.socket}", "--user=root"]
        output = self.run(*client, "--default-character-set=utf8mb4", "-NB", database, input=script)
        return [line.split("\t") for line in output.splitlines()]

    def create_leaf_table(self, name):
        """Meituan Leaf's table, in the server's default collation."""
        self.sql(LEAF_TABLE.format(name))

    def user_with(self, name, rights, table):
        """The URL of a new user who has only these rights on one table."""
        self.sql(f"CREATE USER {name} IDENTIFIED BY 'narrow'; GRANT {rights} ON {table} TO {name}")
        return f"mysql://{name}:narrow@{self.address}/ids"


class MariaDbReplica(MariaDb):
    """Replicates `primary`, which needs `log_bin`. Like any default replica, it accepts writes."""

    def __init__(self, primary):
        super().__init__(password=primary.password, server_id=2)
        self.primary = primary

    def provision(self):
        self.primary.sql("CREATE USER replicator; GRANT REPLICATION SLAVE ON *.* TO replicator")
        source = f"MASTER_HOST='127.0.0.1', MASTER_PORT={self.primary.port}, MASTER_USER='replicator'"
        self.sql(f"CHANGE MASTER TO {source}; START SLAVE", database="mysql")
        self.wait_for_primary()

    def wait_for_primary(self):
        [[file, position, *_]] = self.primary.sql("SHOW MASTER STATUS")
        [[event_count]] = self.sql(f"SELECT MASTER_POS_WAIT('{file}', {position}, 60)", database="mysql")
        assert int(event_count) >= 0


class GaleraNode(MariaDb):
    """Starts a Galera cluster, or joins that of `peer`."""

    def __init__(self, peer=None):
        self.peer, self.group_port = peer, reserve_port()
        addresses = (
            f"gmcast.listen_addr=tcp://127.0.0.1:{self.group_port};ist.recv_addr=127.0.0.1:{reserve_port()}"
        )
        super().__init__(
            wsrep_on="ON",
            wsrep_provider="/usr/lib/galera/libgalera_smm.so",
            wsrep_provider_options=f"{addresses};gcache.size=4M",
            wsrep_cluster_address=f"gcomm://127.0.0.1:{peer.group_port}" if peer else "gcomm://",
            wsrep_node_address="127.0.0.1",
            wsrep_sst_method="rsync",
            wsrep_sst_receive_address=f"127.0.0.1:{reserve_port()}",
            binlog_format="ROW",
        )

    def ready(self):
        return super().ready() and self.sql("SHOW STATUS LIKE 'wsrep_ready'", "mysql") == [
            ["wsrep_ready", "ON"]
        ]

    def provision(self):
        if not self.peer:
            super().provision()


class MySql(MariaDb):
    """Oracle's server, whose passwords use `caching_sha2_password`."""

    # It lies in the checkout, which `nobody` may be unable to read.
    unprivileged = False

    def prepare(self):
        self.run(*self.command(), "--initialize-insecure")

    def command(self):
        light = ["--mysqlx=OFF", "--performance-schema=OFF", "--innodb-redo-log-capacity=8M"]
        return [NEWER / "mysqld", *self.flags(), f"--user={getpass.getuser()}", *light]

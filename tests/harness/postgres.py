"""PostgreSQL, and PgBouncer before it."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from harness.server import Server, find_program
from harness.waiting import wait_until


def _tool(name):
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
    return find_program(name, *versions)


def _has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


class Postgres(Server):
    """Has the database `ids` and the user `app`, who owns it. `settings` are server parameters.

    With `certs` it accepts only TLS.
    """

    scheme = "postgres"
    unprivileged = True

    def __init__(self, certs=None, password="app-secret", **settings):
        super().__init__()
        self.certs, self.password = certs, password
        access = f"local all all trust\n{'hostssl' if certs else 'host'} all all 127.0.0.1/32 scram-sha-256\n"
        self.settings = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": self.dir,
            "hba_file": self.write("hba.conf", access),
            "shared_buffers": "16MB",
            "dynamic_shared_memory_type": "mmap",
            **settings,
        }
        if certs:
            self.settings |= {
                "ssl": "on",
                "ssl_cert_file": self.write("server.pem", certs.server_cert.read_text()),
                "ssl_key_file": self.write("server.key", certs.server_key.read_text()),
            }

    @property
    def url(self):
        query = f"?ca={self.certs.ca}" if self.certs else ""
        return f"postgres://app:{self.password}@{self.address}/ids{query}"

    def prepare(self):
        self.run(_tool("initdb"), "--no-sync", "--locale=C", "-E", "UTF8", "-U", "postgres", "-D", self.data)

    def command(self):
        flags = [f"--{name}={value}" for name, value in self.settings.items()]
        return [_tool("postgres"), "-D", self.data, *flags]

    def ready(self):
        check = [_tool("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres"]
        return subprocess.run(check, check=False).returncode == 0

    def provision(self):
        script = f"CREATE USER app PASSWORD '{self.password}'; CREATE DATABASE ids OWNER app"
        self.sql(script, database="postgres")

    def signal(self, number):
        """Reaches the server's children too, each of which leads a process group of its own."""
        if not self.running:
            return
        pid = self.process.pid
        super().signal(signal.SIGSTOP)
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        for child in children:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(child), number)
        super().signal(number)
        if number == signal.SIGKILL:
            wait_until(lambda: all(map(_has_ended, children)), "PostgreSQL's children to end")
        elif number != signal.SIGSTOP:
            super().signal(signal.SIGCONT)

    def stop(self):
        # Unlike `kill -9`, this frees the server's System V shared memory.
        if self.running:
            self.resume()
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()
        super().stop()

    def sql(self, script, database="ids"):
        """Runs statements as the superuser, and returns the rows as lists of text."""
        client = [_tool("psql"), "-XqAt", "-F\t", "-vON_ERROR_STOP=1", "-h", self.dir, "-p", self.port]
        output = self.run(*client, "-U", "postgres", database, input=script)
        return [line.split("\t") for line in output.splitlines()]

    def create_leaf_table(self, name):
        """Meituan Leaf's table."""
        columns = "biz_tag varchar(128) PRIMARY KEY, max_id bigint DEFAULT 1, step int NOT NULL"
        extra = "description varchar(256), update_time timestamp DEFAULT now()"
        self.sql(f"SET ROLE app; CREATE TABLE {name} ({columns}, {extra})")

    def user_with(self, name, rights, table):
        """The URL of a new user who has only these rights on one table."""
        self.sql(f"CREATE USER {name} PASSWORD 'narrow'; GRANT {rights} ON {table} TO {name}")
        return f"postgres://{name}:narrow@{self.address}/ids"


class PgBouncer(Server):
    """Transaction pooling on two server connections, so clients keep changing places."""

    scheme = "postgres"
    unprivileged = True

    def __init__(self, postgres):
        super().__init__()
        self.postgres = postgres

    @property
    def url(self):
        return self.postgres.url.replace(self.postgres.address, self.address)

    def command(self):
        users = self.write("users.txt", f'"app" "{self.postgres.password}"\n')
        lines = [
            "[databases]",
            f"ids = host=127.0.0.1 port={self.postgres.port}",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {self.port}",
            "unix_socket_dir =",
            "auth_type = scram-sha-256",
            f"auth_file = {users}",
            "pool_mode = transaction",
            "default_pool_size = 2",
            "server_round_robin = 1",
        ]
        return [find_program("pgbouncer"), self.write("pgbouncer.ini", "\n".join(lines) + "\n")]

"""A real server on loopback, in a temporary directory, that never outlives the test run."""

import atexit
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from harness.process import Process, spawn
from harness.waiting import wait_until

_reserved = []


def reserve_port():
    """Returns a loopback port that stays reserved for the whole run, also while its server is down.

    A socket that is bound but not listening holds it. A server with SO_REUSEADDR can still bind it.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _reserved.append(holder)
    return holder.getsockname()[1]


def find_program(name, *directories):
    """Returns the path of an installed program."""
    found = shutil.which(
        name, path=os.pathsep.join([*map(str, directories), os.environ["PATH"], "/usr/sbin"])
    )
    if not found:
        raise FileNotFoundError(f"{name} is not installed: run `make setup`")
    return found


class Server(Process):
    """Subclasses give `scheme` and `command`, and may give `prepare`, `ready` and `provision`.

    `with Subclass() as server:` starts it and removes it afterwards.
    """

    scheme = None
    #: Whether to run as `nobody` when the tests run as root.
    unprivileged = False

    def __init__(self):
        self.port = reserve_port()
        self.dir = Path(tempfile.mkdtemp(prefix=f"rimeid-{type(self).__name__.lower()}-"))
        self.data = self.dir / "data"
        self.log = self.dir / "log"
        self.user = pwd.getpwnam("nobody") if self.unprivileged and os.geteuid() == 0 else None
        self._fresh = False
        self.own(self.dir)
        atexit.register(self.stop)

    def command(self):
        """The server's command line. It must stay in the foreground."""
        raise NotImplementedError

    def prepare(self):
        """Fills the empty `self.data` before the first start and after a wipe."""

    def ready(self):
        """Whether the server answers. An OSError means not yet."""
        socket.create_connection(("127.0.0.1", self.port), 1).close()
        return True

    def provision(self):
        """Creates users and the like, once a server with fresh data answers."""

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    @property
    def url(self):
        return f"{self.scheme}://{self.address}"

    def own(self, path):
        """Gives a file or directory to the server's user."""
        if self.user:
            os.chown(path, self.user.pw_uid, self.user.pw_gid)
        return path

    def write(self, name, text):
        """Writes a file in the server's directory that only the server's user can read."""
        path = self.dir / name
        path.write_text(text)
        path.chmod(0o600)
        return self.own(path)

    def run(self, *command, input=None):
        """Runs a tool as the server's user, and returns its output."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        tool = spawn(command, self.user, cwd=self.dir, text=True, **pipes)
        output, errors = tool.communicate(input, timeout=120)
        if tool.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{output}{errors}")
        return output

    def launch(self):
        """Starts the process, unless it is running, and does not wait for it."""
        if self.running:
            return
        if not self.data.exists():
            self.data.mkdir(0o700)
            self.own(self.data)
            self.prepare()
            self._fresh = True
        with self.log.open("ab") as log:
            pipes = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = spawn(self.command(), self.user, cwd=self.dir, **pipes)

    def start(self):
        """Starts the server on the data that it has, and waits until it answers."""
        self.launch()
        try:
            wait_until(self._answers, f"{type(self).__name__} to start", timeout=90)
        except (TimeoutError, ChildProcessError) as error:
            error.add_note(self.log.read_text(errors="replace")[-4000:])
            raise
        if self._fresh:
            self._fresh = False
            self.provision()
        return self

    def _answers(self):
        if not self.running:
            raise ChildProcessError(f"{type(self).__name__} exited with {self.process.returncode}")
        try:
            return self.ready()
        except OSError:
            return False

    def restart(self):
        """`kill -9`, then a start on the same port and data."""
        self.kill()
        return self.start()

    def wipe(self):
        """`kill -9`, then a start on the same port with no data."""
        self.kill()
        shutil.rmtree(self.data)
        return self.start()

    def stop(self):
        """Ends the server for good and removes its directory."""
        self.kill()
        shutil.rmtree(self.dir, ignore_errors=True)
        atexit.unregister(self.stop)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Cluster:
    """Servers that need each other to start."""

    def __init__(self, nodes):
        self.nodes = nodes

    @property
    def url(self):
        return f"{self.nodes[0].scheme}://{','.join(node.address for node in self.nodes)}"

    def start(self):
        """Starts every node that is not running, and waits until all answer."""
        for node in self.nodes:
            node.launch()
        for node in self.nodes:
            node.start()
        return self

    def stop(self):
        for node in self.nodes:
            node.stop()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

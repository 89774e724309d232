"""Simulated hosts, and Python processes on them."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from harness.clock import Clock
from harness.process import Child


class Host:
    """A state directory and a runtime directory. With `offset` (seconds), also a fake `clock`.

    `options` such as `coordinator=url` become RIMEID_* variables in `env`.
    """

    def __init__(self, parent_directory, offset=None, **options):
        self.dir = Path(tempfile.mkdtemp(prefix="host-", dir=parent_directory))
        self.state_dir, self.runtime_dir = self.dir / "state", self.dir / "runtime"
        self.state_dir.mkdir()
        self.runtime_dir.mkdir()
        #: The options that put a generator in the test's own process on this host.
        self.options = {"state_dir": str(self.state_dir), "runtime_dir": str(self.runtime_dir), **options}
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("RIMEID_")}
        self.env |= {f"RIMEID_{name.upper()}": str(value) for name, value in self.options.items()}
        self.clock = None if offset is None else Clock(self.dir, offset)
        self.env |= self.clock.env if self.clock else {}
        self.children = []

    def start_python(self):
        """Starts a process that has imported rimeid."""
        return PythonChild(self)

    def start_snowflake(self, **options):
        """Starts a Python process that holds `g = rimeid.Snowflake(**options)`."""
        child = self.start_python()
        child.run(f"g = rimeid.Snowflake(**{options!r})")
        return child

    def kill(self):
        """Sends SIGKILL to every process on this host."""
        while self.children:
            self.children.pop().kill()

    def reboot(self):
        """Kills every process and empties the runtime directory."""
        self.kill()
        shutil.rmtree(self.runtime_dir)
        self.runtime_dir.mkdir()


class PythonChild(Child):
    """`run(code)` executes statements, and returns the value of the last one if it is an expression.

    `next`, `take` and `stats` call the generator in the child's variable `g`.
    """

    def __init__(self, host):
        super().__init__(host, [sys.executable, "-P", Path(__file__).with_name("python_child.py")])

    def next(self):
        return self.run("g.next()")

    def take(self, count):
        return self.run(f"[g.next() for _ in range({count})]")

    def stats(self):
        return self.run("g.stats()")

"""Clients for the drivers and the command. `make drivers` builds the programs."""

import subprocess
import sys
from pathlib import Path

import numpy

from harness.checkout import ROOT
from harness.process import REPLY_TIMEOUT_S, Child, Failure

DRIVER_DIRECTORY = ROOT / "build/drivers"
COMMAND = ROOT / "dist/bin/rimeid"
LANGUAGES = ["python", "node", "c", "java"]
#: A `take` of this count runs until the driver is killed or a call fails.
UNLIMITED_COUNT = 10**12


def _get_driver_command(language, host):
    jvm_flags = ["-Xmx64m", "-XX:+UseSerialGC", "-XX:-UsePerfData", f"-Djava.io.tmpdir={host.dir}"]
    return {
        "python": [sys.executable, "-P", Path(__file__).with_name("driver.py")],
        "node": ["node", DRIVER_DIRECTORY / "node/driver.js"],
        "c": [DRIVER_DIRECTORY / "c"],
        "java": [
            "java",
            "--enable-native-access=ALL-UNNAMED",
            *jvm_flags,
            "-cp",
            f"{DRIVER_DIRECTORY}/java:{DRIVER_DIRECTORY}/java/rimeid.jar",
            "Driver",
        ],
    }[language]


def _check_positive(ids):
    assert numpy.all(ids > 0), f"ID {numpy.min(ids)} is not positive"
    return ids


def read_ids(path):
    return (
        _check_positive(numpy.fromfile(path, numpy.int64)) if path.exists() else numpy.empty(0, numpy.int64)
    )


class Command(Child):
    """One run of the `rimeid` command. `prefix` is a wrapper command, such as `nsenter`."""

    def __init__(self, host, *arguments, prefix=(), program=COMMAND):
        self.host = host
        self._stdout_path = self.create_path("stdout")
        with self._stdout_path.open("w") as stdout:
            super().__init__(host, [*prefix, program, *arguments], stdin=subprocess.DEVNULL, stdout=stdout)

    def read_output(self):
        """Waits for the exit, and returns stdout. Exit status 1 raises `Failure`; any other is a crash."""
        status = self.process.wait(REPLY_TIMEOUT_S)
        if status == 1:
            _, kind, message = self.log.splitlines()[-1].split(": ", 2)
            raise Failure(kind, message)
        if status:
            raise ChildProcessError(f"{self.process.args} exited with status {status}:\n{self.log}")
        return self._stdout_path.read_text()

    def read_ids(self):
        return _check_positive(numpy.fromstring(self.read_output(), numpy.int64, sep="\n"))


class Driver(Child):
    """The driver for `language`. `prefix` is a wrapper command, and `program` replaces the driver's path."""

    def __init__(self, host, language, prefix=(), program=None):
        self.language, self._generator_count = language, 0
        super().__init__(host, [*prefix, *([program] if program else _get_driver_command(language, host))])

    def encode_request(self, *words, **options):
        return "\t".join([*map(str, words), *(f"{name}={value}" for name, value in options.items())])

    def decode_reply(self, line):
        status, *words = line.split("\t")
        if status == "error":
            raise Failure(*words)
        assert status == "ok", line
        return words

    def create_generator(self, kind, *words, **options):
        """Creates a `snowflake`, `pool`, `sequence` or `orders` in the driver."""
        name = f"g{self._generator_count}"
        self.run(kind, name, *words, **options)
        self._generator_count += 1
        return Generator(self, name)

    def start_parallel_takes(self, method, generators, count):
        """Starts `count` calls on each generator, in `threads` or `forks`. Returns the output paths."""
        path = self.create_path("ids")
        self.send(method, count, path, *generators)
        return [Path(f"{path}.{n}") for n in range(len(generators))]


class Generator:
    """A generator in a driver."""

    def __init__(self, driver, name):
        self.driver, self.name = driver, name

    def __str__(self):
        return self.name

    def next_text(self):
        return self.driver.run("next", self)[0]

    def next(self):
        return _check_positive(int(self.next_text()))

    def start_take(self, count, method="next", path=None):
        """Sends a `take` request without waiting for the reply. Returns the output path."""
        path = path or self.driver.create_path("ids")
        self.driver.send("take", self, method, count, path)
        return path

    def take(self, count, method="next"):
        path = self.start_take(count, method)
        self.driver.receive()
        return read_ids(path)

    def create_pool(self, **options):
        return self.driver.create_generator("pool", self, **options)

    def get_stat(self, key):
        return int(self.driver.run("stat", self, key)[0])


def start_snowflake(host, language, **options):
    """Starts a driver, and returns a Snowflake in it."""
    return Driver(host, language).create_generator("snowflake", **options)

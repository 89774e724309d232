"""Fixtures that run the built jar. `make test-jvm` builds it, the starter and the test classes."""

import os
import shutil
import tomllib
from pathlib import Path

import pytest

from harness.checkout import get_examples
from harness.commands import run_process
from harness.process import Child, Failure

ROOT = Path(__file__).parents[2]
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
LIGHTWEIGHT_FLAGS = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
NATIVE_ACCESS = "--enable-native-access=ALL-UNNAMED"


class Jvm:
    """Runs `java` and Maven."""

    root, version, lightweight_flags = ROOT, VERSION, LIGHTWEIGHT_FLAGS
    jar = ROOT / f"dist/rimeid-{VERSION}.jar"
    classes = ROOT / "build/jvm/tests"
    repository = ROOT / "build/m2"

    def run(self, *arguments, env=None, native_access=(NATIVE_ACCESS,)):
        return self._run(["java", *LIGHTWEIGHT_FLAGS, *native_access, *arguments], env)

    def copy_project(self, name, destination, replacements):
        """Copies a Maven project, inserts the manual's plugin settings, and applies `replacements`."""
        shutil.copytree(Path(__file__).with_name(name), destination)
        [plugins] = [block for block in get_examples("docs/jvm.md", "xml") if "<plugin>" in block]
        for path in filter(Path.is_file, destination.rglob("*")):
            text = path.read_text()
            for old, new in {"<!-- native access -->": plugins, **replacements}.items():
                text = text.replace(old, new)
            path.write_text(text)
        return destination

    def run_maven(self, project, *arguments, env=None):
        """Uses the checkout's own repository, into which `make` has installed the jar and the starter."""
        command = ["mvn", "--batch-mode", "--quiet", f"-Dmaven.repo.local={self.repository}", "-f", project]
        options = " ".join([*LIGHTWEIGHT_FLAGS, os.environ.get("MAVEN_OPTS", "")])
        self._run(
            [*command, f"-Drimeid.version={VERSION}", *arguments], {"MAVEN_OPTS": options, **(env or {})}
        )

    def _run(self, command, env):
        result = run_process(*command, env=os.environ | (env or {}), input="")
        assert "restricted method" not in result.stdout + result.stderr, result.stderr
        return result


class Shell(Child):
    """A JVM on a host that runs programs.Shell, or another `program` with the same reply format."""

    def __init__(self, host, *flags, program=("programs.Shell",)):
        class_path = f"{Jvm.jar}:{Jvm.classes}"
        super().__init__(
            host, ["java", *LIGHTWEIGHT_FLAGS, NATIVE_ACCESS, *flags, "-cp", class_path, *program]
        )

    def encode_request(self, command):
        return command

    def decode_reply(self, line):
        kind, _, text = line.partition(" ")
        if kind != "ok":
            raise Failure(kind, text)
        return text

    def run(self, *commands):
        """Returns the last command's result."""
        for command in commands:
            result = super().run(command)
        return result

    def get_ids(self, *commands):
        return [int(word) for word in self.run(*commands).split()]


@pytest.fixture(scope="session")
def jvm():
    return Jvm()


@pytest.fixture
def shell():
    """Starts a `Shell` on a host, with flags for the JVM. The host kills it after the test."""
    return Shell

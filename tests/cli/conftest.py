"""Runs dist/bin/rimeid."""

import os
import subprocess
from pathlib import Path

import pytest

BIN = Path(__file__).parent.parent.parent / "dist/bin"


@pytest.fixture(autouse=True)
def command_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)


@pytest.fixture
def rimeid():
    """Runs the command, checks its exit status, and returns the result with `lines` of standard output."""

    def run_rimeid(*arguments, expected_status=0, input="", env=None):
        data = input.encode() if isinstance(input, str) else input
        command = [BIN / "rimeid", *map(str, arguments)]
        result = subprocess.run(
            command, input=data, check=False, capture_output=True, env={**os.environ, **(env or {})}
        )
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        assert result.returncode == expected_status, result.stderr
        result.lines = result.stdout.splitlines()
        return result

    return run_rimeid

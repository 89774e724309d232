"""Fixtures for the tests of the Python package."""

import os
import sys
import textwrap

import pytest
import rimeid

from harness.commands import run_command


@pytest.fixture
def store(tmp_path):
    return (tmp_path / "store").as_uri()


@pytest.fixture
def worker_7(monkeypatch):
    """Sets the default generator's worker to 7, in this process and in its children."""
    monkeypatch.setenv("RIMEID_WORKER", "7")
    rimeid.configure()


@pytest.fixture(params=["snowflake", "sequence", "snowflake pool", "sequence pool"])
def generator(request, store):
    if request.param.startswith("snowflake"):
        source = rimeid.Snowflake(worker=7)
    else:
        source = rimeid.Sequence("orders", store=store, start=1)
    return rimeid.Pool(source) if request.param.endswith("pool") else source


@pytest.fixture
def run_program(tmp_path):
    """Runs a command in the test's directory, with extra environment variables, and returns its output."""

    def run_in_directory(*command, expected_status=0, timeout=240, **env):
        env = os.environ | {name: str(value) for name, value in env.items()}
        return run_command(*command, expected_status=expected_status, cwd=tmp_path, env=env, timeout=timeout)

    return run_in_directory


@pytest.fixture
def run_script(run_program, store):
    """Runs Python code in a new interpreter, where RIMEID_STORE is set, and returns its output."""
    return lambda code, **env: run_program(
        sys.executable, "-c", textwrap.dedent(code), RIMEID_STORE=store, **env
    )

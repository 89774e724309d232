import json
from pathlib import Path

import pytest

from harness.commands import run_command


@pytest.fixture(scope="session")
def executables():
    """The paths of `behaviour` and `inspect-store`, by name."""
    build = "cargo test --release -p rimeid-store-tests --test behaviour --no-run --message-format=json"
    messages = map(json.loads, run_command(*build.split(), cwd=Path(__file__).parent).splitlines())
    return {
        message["target"]["name"]: message["executable"] for message in messages if message.get("executable")
    }


@pytest.fixture
def inspect_store(executables):
    """Returns the findings for a URL, as `{name: "Status: detail"}`."""

    def inspect(url):
        rows = (line.split("\t") for line in run_command(executables["inspect-store"], url).splitlines())
        return {name: f"{status}: {detail}" for name, status, detail in rows}

    return inspect

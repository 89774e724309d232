"""Runs each CASE of the C and C++ programs in a process of its own, and the examples of docs/c.md."""

import re
from pathlib import Path

import pytest

from harness.checkout import get_examples
from harness.commands import run_command

HERE = Path(__file__).parent
EXAMPLES = [(language, code) for language in ["c", "cpp"] for code in get_examples("docs/c.md", language)]


def parametrize_cases(source):
    return pytest.mark.parametrize(
        "case", re.findall(r"^CASE\((\w+)\)", (HERE / source).read_text(), re.MULTILINE)
    )


@pytest.fixture(scope="module")
def api(build):
    return build("api.c", "check.c", sanitize=True)


@pytest.fixture(scope="module")
def load(build):
    return build("load.c", "check.c")


@parametrize_cases("api.c")
def test_c(api, case):
    run_command(api, case)


@parametrize_cases("api.cpp")
def test_cpp(cmake_project, case):
    run_command(cmake_project / "api_cpp", case)


@parametrize_cases("load.c")
def test_under_load(load, case):
    print(run_command(load, case))


@pytest.mark.parametrize("index", range(len(EXAMPLES)))
def test_example_in_the_manual(build, tmp_path, monkeypatch, index):
    language, code = EXAMPLES[index]
    source = tmp_path / f"example.{language}"
    source.write_text(code)
    monkeypatch.setenv("RIMEID_WORKER", "7")
    assert run_command(build(source, sanitize=True)).strip()

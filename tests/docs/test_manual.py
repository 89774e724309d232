"""The general pages of the manual. Each language's page is run by that language's tests."""

import os
import re
import sys
import tomllib
from datetime import UTC, datetime

import pytest
import rimeid

from harness.checkout import ROOT, get_examples
from harness.commands import run_command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_lines(command, **env):
    return run_command(*command, cwd=ROOT, env=os.environ | env).splitlines()


@pytest.mark.timeout(1200)
def test_the_readmes_first_command_prints_ids():
    ids = run_lines(["sh", "-c", get_examples("README.md", "sh")[0].splitlines()[0]])
    assert len(set(map(int, ids))) == 3


@pytest.mark.timeout(1200)
def test_the_rust_example_runs(tmp_path):
    [example] = get_examples("docs/rust.md", "rust")
    assert (ROOT / "core/examples/tour.rs").read_text().endswith(example)
    command = ["cargo", "run", "--locked", "--release", "-p", "rimeid", "--example", "tour"]
    lines = run_lines(command, RIMEID_WORKER="7", RIMEID_STORE=f"file://{tmp_path}")
    assert lines[3] == "1" and re.fullmatch(r"SO\d{8}000001", lines[4])


def test_the_backfill_example_gives_distinct_ids():
    [example] = get_examples("docs/migration.md", "python")
    assert len(set(run_lines([sys.executable, "-c", example]))) == 3


def test_the_presets_are_as_listed():
    page = (ROOT / "docs/layouts.md").read_text()
    rows = re.findall(r"^\| (`.*`) \| (time .*?) \| (.*?) \| (\d+) \|", page, re.MULTILINE)
    assert rows
    for names, bits, epoch, end_year in rows:
        for name in re.findall(r"`(.*?)`", names):
            layout = rimeid.Layout(name)
            assert layout.decode(0).time == datetime.fromisoformat(epoch).replace(tzinfo=UTC)
            assert layout.ends_at.year == int(end_year)
            shift = 0
            for field, width in reversed(re.findall(r"(worker|sequence) (\d+)", bits)):
                ones = 2 ** int(width) - 1
                assert getattr(layout.decode(ones << shift), field) == ones
                shift += int(width)


def test_install_steps_name_the_current_version():
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    manual = "".join(page.read_text() for page in PAGES)
    assert set(re.findall(r"(?:<version>|dist/rimeid-)(\d+\.\d+\.\d+)", manual)) == {version}


def get_anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
        for title in re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_have_a_target(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in get_anchors(target), f"{path}#{anchor}"

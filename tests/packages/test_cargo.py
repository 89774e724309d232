"""Installs the command and the crate from a git URL."""

import os
import shutil
from pathlib import Path

import pytest

from harness.checkout import QUICK_BUILD, ROOT, create_snapshot
from harness.commands import run_command

pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def url():
    repository = ROOT / "build/rimeid-cargo-test"
    yield create_snapshot(repository)
    for copy in Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")).glob(f"git/*/{repository.name}-*"):
        shutil.rmtree(copy)


def test_cargo_install_gives_the_command(url, tmp_path):
    run_command(
        "cargo",
        "install",
        "--locked",
        "--git",
        url,
        "rimeid-cli",
        "--root",
        tmp_path,
        env=os.environ | QUICK_BUILD,
    )
    assert int(run_command(tmp_path / "bin/rimeid", "next", "--worker=7")) >> 12 & 1023 == 7


def test_the_crate_is_a_git_dependency_without_store_clients(url, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "Cargo.toml").write_text(
        f'[package]\nname = "user"\nedition = "2024"\n[dependencies]\nrimeid = {{ git = "{url}" }}\n'
    )
    (tmp_path / "src/main.rs").write_text(
        """fn main() -> rimeid::Result<()> {
            println!("{}", rimeid::Snowflake::builder().worker(7).build()?.next()?);
            Ok(())
        }"""
    )
    shutil.copy(ROOT / "Cargo.lock", tmp_path)
    assert int(run_command("cargo", "run", cwd=tmp_path, env=os.environ | QUICK_BUILD)) >> 12 & 1023 == 7
    crates = {
        line.split()[0] for line in run_command("cargo", "tree", "--prefix=none", cwd=tmp_path).splitlines()
    }
    assert not crates & {"rustls", "tokio", "mysql", "redis", "ureq", "clap"}

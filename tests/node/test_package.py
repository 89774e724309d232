"""The npm package as users get it: installed outside the checkout, bundled, typed and served."""

import json
import os
import re
import shutil
import signal
import subprocess
import tomllib
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.checkout import QUICK_BUILD, ROOT, create_snapshot, get_examples
from harness.commands import run_command, run_process
from harness.process import spawn

NODE_MODULES = ROOT / "node_modules"
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
MANUAL = (ROOT / "docs/node.md").read_text()
PRINT_WORKER = "console.log(new rimeid.Layout().decode(rimeid.nextId()).worker)"


def run_in(directory, *command, **options):
    return run_command(*command, cwd=directory, **options).strip()


def install_package(directory, *arguments, **options):
    (directory / "package.json").write_text('{"private": true}')
    run_in(directory, "npm", "install", "--prefer-offline", *arguments, **options)
    return directory


def check_installation(app):
    assert run_in(app, "node", "-e", f"const rimeid = require('rimeid'); {PRINT_WORKER}") == "7"
    assert (
        run_in(app, "node", "--input-type=module", "-e", f"import * as rimeid from 'rimeid'; {PRINT_WORKER}")
        == "7"
    )
    ids = run_in(app, "node_modules/.bin/rimeid", "next", "-n", "3")
    decoded = run_in(app, "node_modules/.bin/rimeid", "decode", "--json", input=ids)
    assert [json.loads(line)["worker"] for line in decoded.splitlines()] == [7, 7, 7]


@pytest.fixture(autouse=True)
def set_environment(isolated_environment, monkeypatch, tmp_path):
    monkeypatch.setenv("RIMEID_WORKER", "7")
    monkeypatch.setenv("RIMEID_STORE", (tmp_path / "store").as_uri())


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """A project that has installed the tarball, and Fastify."""
    directory = install_package(
        tmp_path_factory.mktemp("app"), "--ignore-scripts", ROOT / f"dist/rimeid-{VERSION}.tgz"
    )
    (directory / "node_modules/fastify").symlink_to(NODE_MODULES / "fastify")
    shutil.copytree(Path(__file__).with_name("consumer"), directory, dirs_exist_ok=True)
    return directory


def test_the_tarball_works_without_scripts(app):
    check_installation(app)
    package = app / "node_modules/rimeid"
    assert json.loads((package / "package.json").read_text())["version"] == VERSION


def test_the_command_has_its_exit_statuses_and_ends_quietly_on_a_closed_pipe(app):
    def get_status(*arguments):
        return subprocess.run(
            ["node_modules/.bin/rimeid", *arguments], cwd=app, capture_output=True, check=False
        ).returncode

    assert [get_status("--help"), get_status("sequence", "next", "missing"), get_status("nonsense")] == [
        0,
        1,
        2,
    ]
    assert run_in(app, "sh", "-c", "(node_modules/.bin/rimeid next -n 100000000 | head -1) 2>&1").isdigit()


def test_a_module_for_another_cpu_is_reported_as_such(app, tmp_path):
    package = shutil.copytree(app / "node_modules/rimeid", tmp_path / "node_modules/rimeid")
    with (package / "node/lib/rimeid.node").open("r+b") as module:
        module.seek(18)  # The ELF header's e_machine.
        module.write((243).to_bytes(2, "little"))
    for arguments in ["-e", "require('rimeid')"], [package / "node/lib/bin.js", "uuid"]:
        stderr = run_process("node", *arguments, cwd=tmp_path, expected_status=1).stderr
        assert re.search(r"RimeIdError: .* built for linux-riscv64, but this process runs on linux-", stderr)


@pytest.mark.timeout(900)
def test_a_git_url_installs(tmp_path):
    url, directory = create_snapshot(tmp_path / "repository"), tmp_path / "app"
    directory.mkdir()
    check_installation(install_package(directory, f"git+{url}", env=os.environ | QUICK_BUILD))


def test_typescript_consumers_compile_and_run(app):
    flags = ["--strict", "--module", "nodenext", "--target", "es2025"]
    run_in(app, NODE_MODULES / ".bin/tsc", *flags, "typed.mts", "typed.cts")
    assert run_in(app, "node", "typed.mjs") == "7 7 2 InvalidOption"
    assert run_in(app, "node", "typed.cjs") == "7 bigint"


@pytest.mark.parametrize("recipe", re.findall(r"^npx esbuild (.*)$", MANUAL, re.MULTILINE))
def test_the_esbuild_recipes_work(app, tmp_path, recipe):
    (app / "app.js").write_text(f"import * as rimeid from 'rimeid'; {PRINT_WORKER}")
    shutil.rmtree(app / "out", ignore_errors=True)
    run_in(app, NODE_MODULES / ".bin/esbuild", *recipe.split())
    # A bundle that carries the native module must run with no node_modules above it.
    directory = app if "--external" in recipe else shutil.copytree(app / "out", tmp_path / "out").parent
    assert run_in(directory, "node", "out/app.js") == "7"


def test_fastify_under_cluster_returns_exact_ids(app):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def send_request(path, method="GET"):
        request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", method=method)
        with opener.open(request) as response:
            return json.load(response)

    with spawn(["node", "service.mjs"], cwd=app, stdout=subprocess.PIPE) as service:
        try:
            port = int(service.stdout.readline())
            with ThreadPoolExecutor(8) as clients:
                replies = list(clients.map(lambda _: send_request("/orders", "POST"), range(400)))
            ids = {int(id) for reply in replies for id in [reply["id"], *reply["more"]]}
            assert len(ids) == 400 * 101
            assert {id >> 12 & 1023 for id in ids} == {7}
            assert len({reply["pid"] for reply in replies}) == 4
            for id in (replies[0]["id"], "738529527931269425"):
                assert send_request(f"/orders/{id}")["id"] == id
        finally:
            os.killpg(service.pid, signal.SIGKILL)


EXAMPLES = get_examples("docs/node.md", "js")


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_examples_in_the_manual_run(app, example):
    name = "example.mjs" if re.search("^import ", example, re.MULTILINE) else "example.cjs"
    (app / name).write_text(example)
    assert run_in(app, "node", name)

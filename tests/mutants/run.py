"""Shows that the checks can fail: removes each safeguard in turn, and prints what notices.

All mutations go into one copy of the source, each behind a switch that the environment sets, so the copy
is built once. With --check, this only makes sure that every mutation still applies; other arguments select
mutations by name.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from mutations import MUTATIONS

ROOT = Path(__file__).resolve().parents[2]
COPY = ROOT / "build/mutants"
SWITCH = """
fn removed(safeguard: &str) -> bool {
    static MUTANT: std::sync::OnceLock<String> = std::sync::OnceLock::new();
    MUTANT.get_or_init(|| std::env::var("MUTANT").unwrap_or_default()) == safeguard
}
"""
# A profile of its own keeps the copy's build apart from the checkout's, while the dependencies are shared.
PROFILE = ["profile.release.package.rimeid.opt-level=1", "profile.release.package.rimeid.codegen-units=64"]
LOOM_PROFILE = ["profile.release.opt-level=1", 'profile.release.package."*".opt-level=1']


class Check(NamedTuple):
    target: str
    test_filter: str
    loom: bool = False


CHECKS = {
    "simulator": Check("--lib", "every_promise"),
    "loom": Check("--lib", "sim::models::", loom=True),
    "forks": Check("--test=forks", "eight_children"),
    "raw_fork": Check("--test=forks", "raw_fork"),
    "file_swap": Check("--lib", "file_swap"),
}


def mutated_sources() -> dict[str, str]:
    sources = {"lib.rs": (ROOT / "core/src/lib.rs").read_text() + SWITCH}
    for name, _, edits in MUTATIONS:
        for file, marked, replacement in edits:
            source = sources.get(file) or (ROOT / "core/src" / file).read_text()
            before, original, after = re.split("[«»]", marked)
            pattern = "({})({})({})".format(
                *(r"\s*".join(map(re.escape, part.split(" "))) for part in (before, original, after))
            )
            switched = rf'\1(if crate::removed("{name}") {{ {replacement} }} else {{ \2 }})\3'
            sources[file], count = re.subn(pattern, switched, source)
            if count != 1:
                sys.exit(f"core/src/{file} has {marked} {count} times: update the mutation '{name}'")
    return sources


def make_copy(sources: dict[str, str]) -> None:
    shutil.rmtree(COPY, ignore_errors=True)
    shutil.copytree(
        ROOT, COPY, ignore=shutil.ignore_patterns(".*", "build", "dist", "target", "node_modules")
    )
    for file, source in sources.items():
        (COPY / "core/src" / file).write_text(source)


def build(check: Check) -> str:
    """Returns the test program's path."""
    command = ["cargo", "test", "--locked", "--release", "-p", "rimeid", "--no-run", check.target]
    command += [
        "--message-format=json",
        "--target-dir",
        str(ROOT / ("target/loom" if check.loom else "target")),
    ]
    command += [f"--config={setting}" for setting in PROFILE + LOOM_PROFILE * check.loom]
    env = os.environ | ({"RUSTFLAGS": "--cfg rimeid_loom"} if check.loom else {})
    built = subprocess.run(command, cwd=COPY, env=env, stdout=subprocess.PIPE, text=True, check=False)
    messages = [json.loads(line) for line in built.stdout.splitlines()]
    if built.returncode:
        sys.exit("".join(line["message"]["rendered"] for line in messages if "message" in line))
    return next(line["executable"] for line in messages if line.get("executable"))


def run(program: str, test: str, mutant: str) -> subprocess.CompletedProcess[str]:
    env = os.environ | {"SEEDS": "0..10000", "MUTANT": mutant, "RUST_BACKTRACE": "0"}
    return subprocess.run(
        [program, test, "--nocapture"], env=env, capture_output=True, text=True, check=False
    )


def findings(program: str, check: Check, mutant: str) -> list[str]:
    """The promises that were broken, or else the tests that failed."""
    listed = subprocess.run(
        [program, check.test_filter, "--list"], capture_output=True, text=True, check=True
    )
    found = []
    # One at a time, since a model that fails can take its process with it.
    for test in re.findall(r"^(\S+): test$", listed.stdout, re.MULTILINE):
        result = run(program, test, mutant)
        if result.returncode:
            broken = re.findall(r"^broken: (.+?) in (\d+) schedules", result.stdout, re.MULTILINE)
            found += [f"{promise} ({count})" for promise, count in broken] or [test.split("::")[-1]]
    return found


def main() -> None:
    sources = mutated_sources()
    if sys.argv[1:] == ["--check"]:
        print(f"all {len(MUTATIONS)} mutations apply")
        return
    make_copy(sources)
    programs = {name: build(check) for name, check in CHECKS.items()}
    for name, check in CHECKS.items():
        if found := findings(programs[name], check, "nothing"):
            sys.exit(f"with nothing removed, {name} fails: {', '.join(found)}")

    missed = []
    print("| Removed | Caught by (in how many schedules) |\n|---|---|")
    for mutant, checks, _ in (
        mutation for mutation in MUTATIONS if mutation.name in sys.argv[1:] or not sys.argv[1:]
    ):
        caught = {name: findings(programs[name], CHECKS[name], mutant) for name in checks.split()}
        cells = (f"{name}: {', '.join(found) or 'NOT CAUGHT'}" for name, found in caught.items())
        print(f"| {mutant} | {'; '.join(cells)} |", flush=True)
        missed += [f"{mutant} ({name})" for name, found in caught.items() if not found]
    if missed:
        sys.exit(f"not caught: {', '.join(missed)}")


if __name__ == "__main__":
    main()

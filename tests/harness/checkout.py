"""The working tree: the examples in its manual, and git snapshots to install from."""

import os
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A copy of the source always rebuilds our own crates. With this it reuses the checkout's build of the
# dependencies, and its core is unoptimised, which is quick and does not replace the checkout's.
QUICK_BUILD = {
    "CARGO_TARGET_DIR": os.environ.get("CARGO_TARGET_DIR", str(ROOT / "target")),
    "CARGO_PROFILE_RELEASE_OPT_LEVEL": "0",
}


def create_snapshot(repository):
    """Creates a git repository of the working tree and returns its URL. The same files give the same commit."""
    shutil.rmtree(repository, ignore_errors=True)
    subprocess.run(["git", "init", "--quiet", "--bare", repository], check=True)
    git = [
        "git",
        f"--git-dir={repository}",
        f"--work-tree={ROOT}",
        "-c",
        "user.name=test",
        "-c",
        "user.email=",
    ]
    env = os.environ | dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "2025-01-01T00:00:00Z")
    for step in ["add", "--all"], ["commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message=Snapshot"]:
        subprocess.run(git + step, cwd=ROOT, env=env, check=True)
    return repository.as_uri()


def get_examples(page, language):
    """Returns the fenced `language` blocks of a page such as `docs/c.md`. Asserts that there is at least one."""
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert blocks, f"{page} has no {language} example"
    return blocks

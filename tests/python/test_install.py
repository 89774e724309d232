"""Each way of installing the package, into a new environment outside the checkout."""

import sys
from pathlib import Path

import pytest
import rimeid

from harness.checkout import QUICK_BUILD, ROOT, create_snapshot

FREE_THREADED = ROOT / "build/python-free-threaded/bin/python"

pytestmark = [pytest.mark.usefixtures("worker_7"), pytest.mark.timeout(1800)]

SMOKE_TEST = """
import pathlib, sys, rimeid

package = pathlib.Path(rimeid.__file__).parent
assert package.is_relative_to(sys.prefix)
assert (package / "py.typed").exists() and (package / "__init__.pyi").exists()
print(rimeid.__version__, rimeid.Layout().decode(rimeid.next_id()).worker, rimeid.uuid7().version)
"""

THREAD_TEST = """
import array, sys, rimeid
from concurrent.futures import ThreadPoolExecutor

assert not sys._is_gil_enabled()
g, tags = rimeid.Snowflake(), rimeid.Sequences(start=1)
generators = [rimeid.next_id, g.next, rimeid.Pool(g).next, lambda: tags.next("s"), rimeid.uuid7, rimeid.object_id]

def take_ids(_):
    buffer = array.array("q", bytes(8 * 20_000))
    g.fill(buffer)
    return [*buffer, *g.next_many(20_000), *(generate() for _ in range(20_000) for generate in generators)]

with ThreadPoolExecutor(8) as threads:
    print(len(set().union(*threads.map(take_ids, range(8)))))
"""


@pytest.fixture
def install_package(run_program, tmp_path):
    """Installs into a new environment, checks the package and the command, and returns its interpreter."""

    def install_package(*arguments, interpreter=sys.executable):
        python = tmp_path / "env/bin/python"
        run_program(interpreter, "-m", "venv", tmp_path / "env")
        run_program(python, "-m", "pip", "install", "--no-cache-dir", *arguments, timeout=1700, **QUICK_BUILD)
        assert run_program(python, "-c", SMOKE_TEST).split() == [rimeid.__version__, "7", "7"]
        assert rimeid.Layout().decode(run_program(python.with_name("rimeid"), "next")).worker == 7
        return python

    return install_package


@pytest.fixture
def sdist(run_program, tmp_path):
    run_program("env", "-C", ROOT, Path(sys.executable).with_name("maturin"), "sdist", "--out", tmp_path)
    return tmp_path / f"rimeid-{rimeid.__version__}.tar.gz"


def test_the_wheel(install_package):
    (wheel,) = (ROOT / "build/wheel").glob("rimeid-*-cp315-abi3-*.whl")
    install_package(wheel)


def test_a_git_url(install_package, tmp_path):
    install_package(f"git+{create_snapshot(tmp_path / 'repository')}")


def test_the_sdist(install_package, sdist):
    install_package(sdist)


def test_free_threaded_python(install_package, sdist, run_program, store):
    # conda-forge's newest free-threaded build can be a release behind its default build.
    python = install_package("--ignore-requires-python", sdist, interpreter=FREE_THREADED)
    assert int(run_program(python, "-c", THREAD_TEST, RIMEID_STORE=store)) == 8 * 8 * 20_000

"""The shared and the static library, as linkers and loaders see them."""

import re
import subprocess
from pathlib import Path

import pytest

from harness.commands import run_command

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def worker(isolated_environment, monkeypatch):
    monkeypatch.setenv("RIMEID_WORKER", "7")


@pytest.fixture(scope="module")
def static_flags(pkg_config):
    return ["-l:librimeid.a" if flag == "-lrimeid" else flag for flag in pkg_config("--static", "--libs")]


@pytest.mark.parametrize(
    ("library", "table"), [("librimeid.so", "--dynamic"), ("librimeid.a", "--extern-only")]
)
def test_only_the_headers_functions_are_exported(prefix, library, table):
    header = re.sub(r"/\*.*?\*/", "", (prefix / "include/rimeid.h").read_text(), flags=re.DOTALL)
    exported = run_command("nm", table, "--defined-only", "--just-symbols", prefix / "lib" / library).split()
    assert set(exported) == set(re.findall(r"\b(rimeid_\w+)\(", header))
    assert not [name for name in exported if "test" in name]


def test_the_soname_has_the_major_version(prefix, version):
    soname = f"librimeid.so.{version.split('.')[0]}"
    assert f"soname: [{soname}]" in run_command("readelf", "--dynamic", prefix / "lib/librimeid.so")
    assert (prefix / "lib" / soname).resolve().name == f"librimeid.so.{version}"


def test_make_install_includes_the_command(prefix):
    assert int(run_command(prefix / "bin/rimeid", "next")) > 0


def test_cmake_links_the_static_library(cmake_project):
    assert "librimeid" not in run_command("readelf", "--dynamic", cmake_project / "driver_static")
    assert len(set(run_command(cmake_project / "driver_static", "snowflake", input="5").split())) == 5


def test_cmake_refuses_another_major_version(prefix, tmp_path):
    command = ["cmake", "-S", HERE, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", "-DREQUIRED_VERSION=99"]
    assert "compatible" in subprocess.run(command, check=False, capture_output=True, text=True).stderr


def test_a_panic_is_internal_also_beside_another_rust_static_library(build, static_flags, tmp_path):
    other = tmp_path / "libother.a"
    # With LTO the standard library is one object, whose symbols clash with those of any other copy.
    source = HERE / "other_library.rs"
    run_command("rustc", "--edition=2024", "--crate-type=staticlib", "-Clto", source, "-o", other)
    rimeid_flags = [f"-L{HERE.parents[1] / 'build/c-test-hooks/lib'}", *static_flags]
    run_command(build("two_libraries.c", flags=[other, *rimeid_flags]))
    run_command(build("two_libraries.c", flags=[*rimeid_flags, other, *rimeid_flags]))


def test_dlclose_then_thread_exit_and_fork(build, prefix, static_flags):
    unload = build("unload.c", flags=["-ldl"])
    run_command(unload, prefix / "lib/librimeid.so")
    plug_in = build("driver.c", flags=["-shared", "-fPIC", *static_flags])
    run_command(unload, plug_in)

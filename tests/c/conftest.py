"""Builds the test programs as a user would, against copies of the package outside the checkout."""

import os
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from harness.commands import run_command

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


@pytest.fixture(autouse=True)
def file_store(isolated_environment, tmp_path, monkeypatch):
    monkeypatch.setenv("RIMEID_STORE", f"file://{tmp_path}/store")


@pytest.fixture(scope="session")
def version():
    return tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Where `make install` put the package. It was built for another prefix, so it has been relocated."""
    stage = tmp_path_factory.mktemp("stage")
    run_command(
        "make", "-C", ROOT, "-o", "dist-c", "-o", "dist-cli", "install", f"DESTDIR={stage}", "PREFIX=/opt/ids"
    )
    return stage / "opt/ids"


@pytest.fixture(scope="session")
def pkg_config(prefix):
    environment = {**os.environ, "PKG_CONFIG_LIBDIR": str(prefix / "lib/pkgconfig")}
    return lambda *query: shlex.split(run_command("pkg-config", *query, "rimeid", env=environment))


@pytest.fixture(scope="session")
def build(prefix, pkg_config, tmp_path_factory):
    """Compiles and links sources, by default with the shared library that pkg-config names."""
    shared = [*pkg_config("--libs"), f"-Wl,-rpath,{prefix}/lib"]

    def build(*sources, sanitize=False, flags=shared):
        program = tmp_path_factory.mktemp("program") / Path(sources[0]).stem
        compiler = ["c++", "-std=c++23"] if str(sources[0]).endswith(".cpp") else ["cc", "-std=gnu23"]
        checks = [
            "-Wall",
            "-Wextra",
            "-Werror",
            *(SANITIZE if sanitize else ["-O1"]),
            *pkg_config("--cflags"),
        ]
        run_command(
            *compiler, *checks, *(HERE / source for source in sources), "-o", program, "-pthread", *flags
        )
        return program

    return build


@pytest.fixture(scope="session")
def cmake_project(tmp_path_factory, version):
    """The build directory of CMakeLists.txt, which found a copy of dist/."""
    copy, build_directory = tmp_path_factory.mktemp("copied dist"), tmp_path_factory.mktemp("cmake")
    for part in ("include", "lib"):
        shutil.copytree(ROOT / "dist" / part, copy / part, symlinks=True)
    run_command(
        "cmake",
        "-S",
        HERE,
        "-B",
        build_directory,
        f"-DCMAKE_PREFIX_PATH={copy}",
        f"-DREQUIRED_VERSION={version}",
    )
    run_command("cmake", "--build", build_directory)
    return build_directory

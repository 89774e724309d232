"""Every package in dist/ has the same version number."""

import ctypes
import json
import os
import re
import tarfile
import tomllib
import zipfile

from harness.checkout import ROOT
from harness.commands import run_command

DIST = ROOT / "dist"


def read_package(pattern):
    """Returns the files in the one package that matches, by name."""
    [package] = DIST.glob(pattern)
    if package.suffix == ".tgz":
        with tarfile.open(package) as archive:
            return {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}
    with zipfile.ZipFile(package) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def find_in_package(pattern, file, expression):
    [text] = [data.decode() for name, data in read_package(pattern).items() if name.endswith(file)]
    return re.search(expression, text)[1]


def test_every_package_has_the_same_version():
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    get_c_version = ctypes.CDLL(DIST / "lib/librimeid.so").rimeid_version
    get_c_version.restype = ctypes.c_char_p
    pkg_config_env = os.environ | {"PKG_CONFIG_LIBDIR": str(DIST / "lib/pkgconfig")}
    versions = {
        "command": run_command(DIST / "bin/rimeid", "--version").split()[1],
        "C": get_c_version().decode(),
        "pkg-config": run_command("pkg-config", "--modversion", "rimeid", env=pkg_config_env).strip(),
        "wheel": find_in_package("rimeid-*.whl", "/METADATA", r"\nVersion: (\S+)"),
        "npm": json.loads(read_package("rimeid-*.tgz")["package/package.json"])["version"],
        "npm lock file": json.loads((ROOT / "package-lock.json").read_text())["version"],
        "jar": find_in_package("rimeid-*.jar", "/pom.xml", "<version>(.*?)<"),
        "starter": find_in_package("spring/*.jar", "/pom.properties", r"version=(\S+)"),
    }
    assert versions == dict.fromkeys(versions, version)

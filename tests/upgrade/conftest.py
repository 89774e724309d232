"""Each test runs the C driver of release 0.1.0 and that of this checkout, in both orders."""

import pytest

from drivers.remote import DRIVER_DIRECTORY, Driver
from harness.checkout import ROOT

PROGRAMS = {"old": ROOT / "build/release-0.1.0/driver", "new": DRIVER_DIRECTORY / "c"}


class Version:
    def __init__(self, name):
        self.name, self.program = name, PROGRAMS[name]

    def start_generator(self, host, *arguments, **options):
        """Starts a driver of this version on `host`, and returns a generator in it."""
        return Driver(host, "c", program=self.program).create_generator(*arguments, **options)

    def start_snowflake(self, host, **options):
        return self.start_generator(host, "snowflake", **options)


@pytest.fixture(params=[("old", "new"), ("new", "old")], ids=["upgrade", "downgrade"])
def versions(request):
    """The version that starts first, and the version that starts second."""
    return tuple(map(Version, request.param))


@pytest.fixture(params=["file", "zookeeper"])
def store_url(request, tmp_path, unique_name):
    if request.param == "file":
        return f"file://{tmp_path}/store"
    return f"{request.getfixturevalue('zookeeper').url}/{unique_name}"

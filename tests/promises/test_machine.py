"""Other users, a read-only home and full disks. These need root, to change user and to mount."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy
import pytest

from drivers.remote import COMMAND, DRIVER_DIRECTORY, LANGUAGES, UNLIMITED_COUNT, Command, Driver, read_ids
from harness.assertions import assert_distinct, assert_fails, assert_increasing, get_worker
from harness.hosts import Host
from harness.process import Process, spawn
from harness.waiting import retry_call, wait_until
from promises.support import (
    IDS_PER_TICK,
    MAX_STALLED_ATTEMPTS,
    every_language,
    find_host_file,
    start_busy_holder_and_assert_refusal,
    wait_for_ids,
)

ALICE, BOB = 61001, 61002


class Mounts(Process):
    """A mount namespace, which ends with the test. Processes enter it with `prefix`."""

    def __init__(self):
        command = ["unshare", "--mount", "sh", "-c", "echo; exec sleep infinity"]
        self.process = spawn(command, stdout=subprocess.PIPE)
        with self.process.stdout as ready:
            assert ready.readline(), "making a mount namespace needs root"
        self.prefix = ["nsenter", "--mount", f"--target={self.process.pid}"]

    def mount_tmpfs(self, directory, options="size=256k"):
        """Mounts an empty file system, and returns its path from outside."""
        subprocess.run([*self.prefix, "mount", "-t", "tmpfs", "-o", options, "tmpfs", directory], check=True)
        return Path(f"/proc/{self.process.pid}/root{directory}")


@pytest.fixture
def mounts():
    namespace = Mounts()
    yield namespace
    namespace.kill()


class Machine:
    """Users who share a runtime directory. They cannot read the checkout, so it has copies of two programs."""

    def __init__(self, directory):
        assert os.geteuid() == 0, "changing user needs root"
        self.dir, self.hosts = Path(directory), {}
        self.dir.chmod(0o755)
        self.runtime_dir = self.dir / "runtime"
        self.runtime_dir.mkdir()
        self.runtime_dir.chmod(0o1777)
        for program in (DRIVER_DIRECTORY / "c", COMMAND):
            Path(shutil.copy(program, self.dir)).chmod(0o755)
        for user in (ALICE, BOB):
            host = self.hosts[user] = Host(self.dir, runtime_dir=self.runtime_dir)
            for own in (host.dir, host.state_dir):
                os.chown(own, user, user)

    def _get_user_prefix(self, user):
        # The strict umask must not hide one user's host file from the other.
        change = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", "--pdeathsig=KILL"]
        return [*change, "sh", "-c", 'umask 077; exec "$0" "$@"']

    def start_driver(self, user):
        return Driver(self.hosts[user], "c", self._get_user_prefix(user), self.dir / "c")

    def start_command(self, user, *arguments):
        return Command(
            self.hosts[user], *arguments, prefix=self._get_user_prefix(user), program=self.dir / "rimeid"
        )


@pytest.fixture
def machine():
    with tempfile.TemporaryDirectory(prefix="rimeid-users-") as directory:
        machine = Machine(directory)
        yield machine
        for host in machine.hosts.values():
            host.kill()


def fill_file_system(directory):
    filler_file = directory / "filler"
    with pytest.raises(OSError, match="No space left"):
        filler_file.write_bytes(bytes(1 << 20))
    return filler_file


def test_a_second_user_is_refused_a_busy_worker_and_follows_an_idle_one(machine):
    alice, path = start_busy_holder_and_assert_refusal(
        lambda: machine.start_driver(ALICE).create_generator("snowflake", worker=7),
        lambda: machine.start_command(BOB, "next", "--worker=7").read_ids(),
        "worker 7",
        "another user",
    )
    assert get_worker(machine.start_command(BOB, "next", "--worker=8").read_ids()) == 8
    alice.driver.kill()
    assert_increasing(
        read_ids(path), machine.start_command(BOB, "next", "--worker=7", "-n", IDS_PER_TICK).read_ids()
    )


def test_a_second_user_waits_for_a_busy_one_whose_host_file_was_removed(machine):
    alice = machine.start_driver(ALICE).create_generator("snowflake", worker=7)
    wait_for_ids(path := alice.start_take(UNLIMITED_COUNT))
    for file in machine.runtime_dir.iterdir():
        file.unlink()
    bob = machine.start_command(BOB, "next", "--worker=7", "-n", 50 * IDS_PER_TICK)
    if bob.process.wait():
        with assert_fails("WorkerInUse"):
            bob.read_ids()
    else:
        alice.driver.kill()
        assert_distinct(read_ids(path), bob.read_ids())


def test_an_unreadable_file_with_the_prefix_of_host_files_is_skipped(machine):
    alice = machine.start_driver(ALICE).create_generator("snowflake", worker=7)
    before = alice.take(100)
    prefix = find_host_file(machine).name.split("-u")[0]
    (machine.runtime_dir / f"{prefix}-u0-0").touch(mode=0o600)
    machine.start_command(ALICE, "workers", "release", "--worker=7").read_output()
    assert_increasing(before, alice.take(100))


def test_two_users_who_race_for_a_worker_share_no_id(machine):
    for number in range(6):
        arguments = ["next", f"--worker={number}", "-n", 200_000]
        commands = [machine.start_command(user, *arguments) for user in (ALICE, BOB)]
        batches = []
        for command in commands:
            if command.process.wait():
                with assert_fails("WorkerInUse"):
                    command.read_ids()
            else:
                batches.append(command.read_ids())
        assert batches, "both were refused"
        assert_distinct(*batches)


def test_a_stopped_user_who_loses_the_worker_issues_no_duplicate(machine):
    for worker in range(MAX_STALLED_ATTEMPTS + 1):
        alice = machine.start_driver(ALICE).create_generator("snowflake", worker=worker)
        wait_for_ids(alice_path := alice.start_take(UNLIMITED_COUNT))
        alice.driver.pause()
        bob = machine.start_driver(BOB).create_generator("snowflake", worker=worker)
        wait_for_ids(bob_path := bob.start_take(UNLIMITED_COUNT))
        alice.driver.resume()
        refused = wait_until(lambda pair=(alice, bob): [user for user in pair if user.driver.has_reply])[0]
        with assert_fails("WorkerInUse"):
            refused.driver.receive()
        if refused is alice:
            bob.driver.kill()
            assert_increasing(read_ids(alice_path), read_ids(bob_path), retry_call(alice.next, "WorkerInUse"))
            return
        # Bob stalled until his reservation expired.
        alice.driver.kill()
        assert_distinct(read_ids(alice_path), read_ids(bob_path))
    pytest.fail("the resumed user took the worker from a busy one in every attempt")


def test_another_users_file_in_place_of_the_host_file_is_refused(machine):
    before = machine.start_command(ALICE, "next", "--worker=7").read_ids()
    path = find_host_file(machine)
    os.chown(path, BOB, BOB)
    path.chmod(0o666)
    content = path.read_bytes()
    with assert_fails("StoreUnavailable", path.name, "not a plain file of this user's"):
        machine.start_command(ALICE, "next", "--worker=7").read_ids()
    assert path.read_bytes() == content
    path.unlink()
    assert_increasing(before, machine.start_command(ALICE, "next", "--worker=7").read_ids())


@every_language
def test_a_read_only_home_keeps_state_in_var_tmp(new_host, mounts, language):
    host = new_host(worker=7)
    del host.env["RIMEID_STATE_DIR"]
    host.env |= {"HOME": str(host.state_dir), "XDG_STATE_HOME": ""}
    mounts.mount_tmpfs(host.state_dir, "ro")
    fallback_directory = mounts.mount_tmpfs("/var/tmp")
    generator = Driver(host, language, mounts.prefix).create_generator("snowflake")
    before = generator.take(IDS_PER_TICK)
    assert "/var/tmp/rimeid-0" in generator.driver.log
    assert (fallback_directory / "rimeid-0/namespaces/default/workers/7").exists()
    host.reboot()
    assert_increasing(before, Command(host, "next", prefix=mounts.prefix).read_ids())


def test_by_default_processes_share_dev_shm_whatever_their_environment(new_host, mounts):
    shared, generators = mounts.mount_tmpfs("/dev/shm"), []
    for language in LANGUAGES:
        host = new_host(worker=7)
        del host.env["RIMEID_STATE_DIR"], host.env["RIMEID_RUNTIME_DIR"]
        host.env |= {name: str(host.dir) for name in ("HOME", "TMPDIR", "XDG_RUNTIME_DIR", "XDG_STATE_HOME")}
        generators.append(Driver(host, language, mounts.prefix).create_generator("snowflake"))
    assert_increasing([generator.next() for generator in generators * 200])
    assert len(list(shared.iterdir())) == 1


@every_language
@pytest.mark.parametrize("directory", ["runtime_dir", "state_dir"])
def test_a_full_directory_is_a_clear_error_that_ends_with_free_space(new_host, mounts, language, directory):
    host = new_host(worker=7)
    full = mounts.mount_tmpfs(getattr(host, directory))
    filler_file = fill_file_system(full)
    driver = Driver(host, language, mounts.prefix)
    with assert_fails("StoreUnavailable", getattr(host, directory), "No space left"):
        driver.create_generator("snowflake")
    filler_file.unlink()
    assert_increasing(
        retry_call(lambda: driver.create_generator("snowflake"), "StoreUnavailable").take(IDS_PER_TICK)
    )


def test_a_runtime_directory_that_fills_up_later_causes_no_error(new_host, mounts):
    host = new_host(worker=7)
    full = mounts.mount_tmpfs(host.runtime_dir)
    first = Command(host, "next", prefix=mounts.prefix).read_ids()
    fill_file_system(full)
    generators = [
        Driver(host, language, mounts.prefix).create_generator("snowflake") for language in LANGUAGES
    ]
    assert_increasing(first, *(generator.take(IDS_PER_TICK) for generator in generators))


def test_a_full_state_disk_stops_ids_at_the_recorded_ceiling(new_host, mounts):
    host = new_host(worker=7)
    full = mounts.mount_tmpfs(host.state_dir)
    generator = Driver(host, "c", mounts.prefix).create_generator("snowflake")
    first = generator.next()
    filler_file, path = fill_file_system(full), generator.start_take(UNLIMITED_COUNT, "next")
    with assert_fails("StoreUnavailable", "No space left"):
        generator.driver.receive()
    filler_file.unlink()
    assert_increasing(numpy.append(first, read_ids(path)), retry_call(generator.next, "StoreUnavailable"))

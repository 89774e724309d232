"""P1 and P7 when rimeid's files are removed, replaced, corrupted or truncated."""

import os
import shutil
import time

import pytest

from drivers.remote import LANGUAGES, UNLIMITED_COUNT, Command, Driver, read_ids, start_snowflake
from harness.assertions import assert_distinct, assert_fails, assert_increasing
from promises.support import (
    IDS_PER_TICK,
    clear_directory,
    every_language,
    find_host_file,
    freeze_clock,
    get_now_ms,
    get_time_ms,
    wait_for_ids,
)


def generate_corruptions(content, stride):
    """Yields truncated and corrupted variants of `content`."""
    yield from (content[:size] for size in range(0, len(content.rstrip()), stride))
    yield bytes(len(content))
    yield b"\xff" * len(content)
    # A record's length varies, so the stride alone would reach its last byte only sometimes.
    for index in {*range(0, len(content), stride), len(content) - 1}:
        yield content[:index] + bytes([content[index] ^ 1]) + content[index + 1 :]
        yield content[:index] + bytes(len(content[index : index + stride])) + content[index + stride :]


def take_with_command(host):
    return Command(host, "next", "-n", 2 * IDS_PER_TICK).read_ids()


@pytest.mark.parametrize("remove", [clear_directory, shutil.rmtree], ids=["emptied", "removed"])
def test_the_runtime_directory_is_lost_under_live_processes(new_host, remove):
    host = new_host(worker=7)
    busy = [start_snowflake(host, language) for language in LANGUAGES]
    paths, command_batches = [generator.start_take(UNLIMITED_COUNT) for generator in busy], []
    for _ in range(3):
        for path in paths:
            wait_for_ids(path)
        remove(host.runtime_dir)
        command_batches.append(Command(host, "next", "-n", 100_000).read_ids())
    for path in paths:
        wait_for_ids(path)
    host.kill()
    batches = [*map(read_ids, paths), *command_batches]
    assert_distinct(*batches)
    for batch in batches:
        assert_increasing(batch)
        assert get_time_ms(batch[-1]) - get_now_ms() <= 11_000


@every_language
def test_a_process_on_a_lost_host_file_rejoins_the_others(new_host, language):
    host = freeze_clock(new_host(offset=0, worker=7))
    old = start_snowflake(host, language)
    before = old.take(IDS_PER_TICK)
    clear_directory(host.runtime_dir)
    new = start_snowflake(host, "c")
    separate_ids = [generator.take(IDS_PER_TICK) for generator in (new, old, new, old)]
    host.clock.step(5)
    shared_ids = [generator.next() for generator in (new, old) * 50]
    assert_distinct(before, *separate_ids, shared_ids)
    assert_increasing(shared_ids[2:])


def test_the_state_directory_is_lost_under_a_live_process(new_host):
    host = freeze_clock(new_host(offset=0, worker=7))
    generator = start_snowflake(host, "c")
    batches = [generator.take(IDS_PER_TICK)]
    shutil.rmtree(host.state_dir)
    batches.append(take_with_command(host))
    host.clock.step(2)
    batches.append(generator.take(IDS_PER_TICK))
    # The renewal wrote the record again, so it protects the next boot.
    host.reboot()
    host.clock.step(-2)
    assert_increasing(*batches, take_with_command(host))


def test_a_damaged_host_file_is_recovered_from_safely(new_host):
    host = freeze_clock(new_host(offset=0, worker=7))
    before = take_with_command(host)
    path, saved = find_host_file(host), host.dir / "saved"
    shutil.copytree(host.state_dir, saved)
    valid_content = path.read_bytes()
    # The position changes with every ID, so it has no checksum: a slightly lower one cannot be detected.
    undetectable = bytes([valid_content[0] ^ 1]) + valid_content[1:]
    for content in set(generate_corruptions(valid_content, stride=8)) - {undetectable}:
        shutil.copytree(saved, host.state_dir, dirs_exist_ok=True)
        path.write_bytes(content)
        assert Command(host, "next").read_ids()[0] > before[-1], content.hex(" ", 8)


@every_language
def test_a_truncated_host_file_is_replaced(new_host, language):
    host = freeze_clock(new_host(offset=0, worker=7))
    before = take_with_command(host)
    os.truncate(find_host_file(host), 0)
    assert_increasing(before, start_snowflake(host, language).take(IDS_PER_TICK))


@pytest.mark.parametrize("content", [bytes(120), b"\xff" * 120, bytes(8)], ids=["zeros", "ones", "short"])
def test_a_host_file_is_overwritten_under_a_live_process(new_host, content):
    host = freeze_clock(new_host(offset=0, worker=7))
    generator = start_snowflake(host, "c")
    before = generator.take(2 * IDS_PER_TICK)
    # A process caches the clock, and so the tick, for up to a millisecond.
    time.sleep(0.003)
    with find_host_file(host).open("r+b") as file:
        file.write(content)
        file.truncate()
    assert_increasing(before, generator.take(2 * IDS_PER_TICK))


@pytest.mark.parametrize(
    ("record", "arguments"),
    [
        ("namespaces/default/workers/7", ["next", "-n", 2 * IDS_PER_TICK]),
        ("namespaces/default/layout", ["next", "-n", 2 * IDS_PER_TICK]),
        ("sequences/orders", ["sequence", "next", "orders", "--start=1", "-n", 500]),
        ("order-numbers/orders", ["order-number", "orders", "-n", 3]),
    ],
    ids=["worker", "layout", "sequence", "order numbers"],
)
def test_a_damaged_record_is_an_error_and_never_a_fresh_start(new_host, record, arguments):
    host = freeze_clock(new_host(offset=0, worker=7))
    host.env["RIMEID_STORE"] = f"file://{host.state_dir}"
    before, path = Command(host, *arguments).read_ids(), host.state_dir / record
    valid_content = path.read_bytes()
    for content in generate_corruptions(valid_content, stride=7):
        host.reboot()
        path.write_bytes(content)
        with assert_fails("StoreUnsafe", record):
            Command(host, *arguments).read_ids()
        assert path.read_bytes() == content, "the corrupt record was overwritten"
    path.write_bytes(valid_content)
    assert_increasing(before, Command(host, *arguments).read_ids())


@every_language
def test_workers_reset_repairs_a_truncated_record(new_host, language):
    host = new_host(worker=7)
    before = take_with_command(host)
    host.reboot()
    os.truncate(host.state_dir / "namespaces/default/workers/7", 40)
    driver = Driver(host, language)
    with assert_fails("StoreUnsafe", "damaged", "rimeid workers reset"):
        driver.create_generator("snowflake")
    Command(host, "workers", "reset").read_output()
    assert_increasing(before, driver.create_generator("snowflake").take(IDS_PER_TICK))


@pytest.mark.parametrize("kind", ["symlink", "dangling symlink", "pipe", "directory"])
def test_something_else_in_place_of_the_host_file_is_refused(new_host, kind):
    host = new_host(worker=7)
    before = take_with_command(host)
    path = find_host_file(host)
    target = path.rename(host.dir / "target")
    content = target.read_bytes()
    {
        "symlink": lambda: path.symlink_to(target),
        "dangling symlink": lambda: path.symlink_to(host.dir / "missing"),
        "pipe": lambda: os.mkfifo(path),
        "directory": path.mkdir,
    }[kind]()
    for language in LANGUAGES:
        with assert_fails("StoreUnavailable", path.name, "remove the file"):
            start_snowflake(host, language)
    assert target.read_bytes() == content
    assert not (host.dir / "missing").exists()
    path.rename(host.dir / "removed")
    assert_increasing(before, take_with_command(host))


@pytest.mark.parametrize("option", ["state_dir", "runtime_dir"])
def test_a_directory_that_cannot_be_made_is_named(new_host, option):
    host = new_host(worker=7)
    (host.dir / "file").touch()
    with assert_fails("StoreUnavailable", host.dir / "file/below"):
        start_snowflake(host, "c", **{option: host.dir / "file/below"})

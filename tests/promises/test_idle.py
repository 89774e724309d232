"""P7: a static worker keeps only a timer in its process."""

import os
import re
import time
from pathlib import Path

import pytest

from drivers.remote import Driver, start_snowflake
from harness.waiting import wait_until
from promises.support import every_language


def read_proc_entries(driver, directory, read):
    """Yields `read(path)` for each entry of /proc/PID/`directory`, skipping entries that disappear."""
    for path in Path(f"/proc/{driver.process.pid}", directory).iterdir():
        try:
            yield read(path)
        except FileNotFoundError, ProcessLookupError:
            continue


def read_thread_files(driver, name):
    """Yields the content of /proc/PID/task/*/`name`."""
    return read_proc_entries(driver, "task", lambda thread: (thread / name).read_text())


def count_rimeid_threads(driver):
    return sum(name.startswith("rimeid") for name in read_thread_files(driver, "comm"))


def list_open_files(driver):
    return set(read_proc_entries(driver, "fd", os.readlink))


def count_context_switches(driver):
    return sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", "".join(read_thread_files(driver, "status")))))


def start_idle_driver(host, language):
    generator = start_snowflake(host, language)
    generator.take(100_000)
    generator.create_pool().take(100_000)
    wait_until(lambda: count_rimeid_threads(generator.driver) == 1, "all threads but the timer to end")
    return generator.driver


@every_language
def test_a_static_worker_keeps_no_socket_and_only_a_directory_open(new_host, language):
    host = new_host(worker=7)
    files = list_open_files(start_idle_driver(host, language))
    assert not [file for file in files if file.startswith((f"{host.state_dir}/", f"{host.runtime_dir}/"))]
    # The JVM makes one socket of its own as soon as it touches a file.
    assert sum(file.startswith("socket:") for file in files) <= (language == "java")


def test_an_idle_process_wakes_only_to_renew(new_host):
    driver = start_idle_driver(new_host(worker=7), "c")
    before = count_context_switches(driver)
    time.sleep(2.5)
    # One renewal costs the timer two wake-ups, and its own thread some waits for the disk.
    assert count_context_switches(driver) - before < 20


@every_language
@pytest.mark.parametrize("coordinator", ["answering", "silent"])
def test_a_lease_has_a_thread_but_does_not_keep_a_process_alive(
    new_host, new_proxy, zookeeper, unique_name, language, coordinator
):
    proxy = new_proxy(zookeeper)
    driver = Driver(
        new_host(coordinator=proxy.url, namespace=unique_name, lease="1s", timeout="1h"), language
    )
    driver.create_generator("snowflake").create_pool().take(10_000)
    # A thread sets its own name when it first runs.
    wait_until(lambda: count_rimeid_threads(driver), "the lease's thread")
    if coordinator == "silent":
        proxy.black_hole()
        wait_until(lambda: proxy.has_blocked_client, "a renewal to block")
    assert driver.exit() == 0

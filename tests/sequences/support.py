"""Helpers for the tests of sequences and order numbers."""

import rimeid

from harness.assertions import assert_distinct, assert_fails
from harness.waiting import wait_until

START_LOAD = """
    import threading
    numbers, error_kinds, is_running = [], set(), True

    def take_numbers():
        while is_running:
            try:
                for generator in generators:
                    numbers.append(generator.next())
            except rimeid.Error as error:
                error_kinds.add(error.kind)
            time.sleep(0.002)

    thread = threading.Thread(target=take_numbers)
    thread.start()
"""


class Load:
    """Processes that take numbers from a sequence, and order numbers, with step 2 until `stop_and_check`."""

    def __init__(self, host, name, url, process_count=3, order_numbers=True):
        self.children = [host.start_python() for _ in range(process_count)]
        options = f"{name!r}, store={url!r}, timeout='10s'"
        for child in self.children:
            child.run(f"generators = [rimeid.Sequence({options}, start=1, step=2, max_step=2)]")
            if order_numbers:
                child.run(f"generators.append(rimeid.OrderNumbers({options}, step=2))")
        for child in self.children:
            child.run(START_LOAD)

    def wait_for_progress(self, count=20):
        """Waits until every process has taken `count` more numbers, which is more than it can have buffered."""
        targets = {child: child.run("len(numbers)") + count for child in self.children}
        wait_until(
            lambda: all(child.run("len(numbers)") >= target for child, target in targets.items()),
            f"{count} more numbers in each process",
        )

    def stop_and_check(self):
        """Asserts that the numbers are distinct and that every error was StoreUnavailable. Returns the numbers."""
        all_numbers = []
        for child in self.children:
            numbers, error_kinds = child.run("is_running = False; thread.join(); numbers, list(error_kinds)")
            assert set(error_kinds) <= {"StoreUnavailable"}, error_kinds
            all_numbers += numbers
        assert_distinct(all_numbers)
        return all_numbers


def open_sequence(name, url, step, **options):
    """Opens a sequence that starts at 1 and has a fixed `step`."""
    return rimeid.Sequence(name, store=url, **{"start": 1, "step": step, "max_step": step, **options})


def wait_for_fetches(sequence, fetch_count):
    """Waits until `sequence` has fetched `fetch_count` segments in total, prefetches included."""
    wait_until(lambda: sequence.stats()["fetches"] >= fetch_count, f"{fetch_count} fetches", interval=0.01)


def take_until_error(generator, kind, into=None):
    """Returns the numbers that `generator` issues before it fails with error kind `kind`."""
    numbers = [] if into is None else into
    with assert_fails(kind):
        for _ in range(1000):
            numbers.append(generator.next())
    return numbers


def append_query(url, query):
    return f"{url}{'&' if '?' in url else '?'}{query}"

"""Helpers for the lease tests."""

import base64

import rimeid

from harness.process import Failure
from harness.waiting import wait_until

LAYOUT = rimeid.Layout("default")


def encode_base64(text):
    return base64.b64encode(text.encode()).decode()


def take_until_failure(child):
    """Takes IDs until a call fails. Returns the IDs and the `Failure`."""
    ids = []

    def take_batch():
        try:
            ids.extend(child.take(50))
        except Failure as failure:
            return failure

    return ids, wait_until(take_batch, "a call to fail")


def wait_for_renewals(child, renewal_count=2):
    target_count = child.stats()["renewals"] + renewal_count
    wait_until(lambda: child.stats()["renewals"] >= target_count, f"{renewal_count} renewals")


def start_load(child):
    """Starts a thread in `child` that appends IDs to its variable `ids` until `stop_load`."""
    child.run("""
        import threading
        ids, errors, stop_event = [], [], threading.Event()

        def take_ids():
            while not stop_event.wait(0.002):
                try:
                    ids.extend(g.next() for _ in range(20))
                except rimeid.Error as error:
                    errors.append(str(error))

        thread = threading.Thread(target=take_ids)
        thread.start()
    """)


def stop_load(child):
    """Returns the IDs and the error messages."""
    return child.run("stop_event.set(); thread.join(); ids, errors")

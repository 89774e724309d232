"""Polling. Tests wait for a condition instead of sleeping for a fixed time."""

import time


def wait_until(condition, description="the condition", timeout=60, interval=0.05):
    """Calls `condition` every `interval` seconds, and returns its first true result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"timed out after {timeout} s waiting for {description}")
        time.sleep(interval)
    return result


def retry_call(call, *kinds):
    """Returns the first result of `call`. Retries while it raises an error whose kind is in `kinds`."""
    last_error = None

    def try_call():
        nonlocal last_error
        try:
            return [call()]
        except Exception as error:
            if getattr(error, "kind", None) not in kinds:
                raise
            last_error = error

    try:
        return wait_until(try_call, f"a call that does not fail with {' or '.join(kinds)}")[0]
    except TimeoutError as error:
        raise error from last_error

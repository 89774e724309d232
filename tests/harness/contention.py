"""Processes that take order numbers from one record concurrently."""

WORKERS = """
    import json, os

    def take_until(name, start_time, end_time):
        orders = rimeid.OrderNumbers(name, pattern="%Y", digits=9)
        result = {"numbers": [], "errors": [], "max_latency": 0}
        time.sleep(max(0, start_time - time.monotonic()))
        while (called_at := time.monotonic()) < end_time or not (result["numbers"] or result["errors"]):
            try:
                result["numbers"].append(int(orders.next()))
            except rimeid.Error as error:
                result["errors"].append(str(error))
            result["max_latency"] = max(result["max_latency"], time.monotonic() - called_at)
        return result

    def run_workers(name, process_count, seconds):
        start_time, readers = time.monotonic() + 0.03 * process_count, []
        for _ in range(process_count):
            reader, writer = os.pipe()
            if not os.fork():
                try:
                    with open(writer, "w") as output:
                        json.dump(take_until(name, start_time, start_time + seconds), output)
                finally:
                    os._exit(0)
            os.close(writer)
            readers.append(open(reader))
        return [json.load(reader) for reader in readers]
"""


def take_order_numbers(host, name, process_count, seconds):
    """Returns the `numbers`, `errors` and `max_latency` in seconds of each process."""
    child = host.start_python()
    child.run(WORKERS)
    return child.run(f"run_workers({name!r}, {process_count}, {seconds})")

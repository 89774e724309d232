"""The Python driver. __init__.py has the protocol."""

import logging
import os
import sys
from array import array
from concurrent.futures import ThreadPoolExecutor

import rimeid

CHUNK_SIZE = {"next": 1024, "fill": 65536}
generators = {}


def parse_options(pairs):
    return dict(pair.split("=", 1) for pair in pairs)


def write_ids(name, method, count, path):
    generator, remaining_count = generators[name], int(count)
    with open(path, "ab", buffering=0) as file:
        while remaining_count:
            size, ids = min(remaining_count, CHUNK_SIZE[method]), array("q")
            try:
                if method == "fill":
                    generator.fill(filled := array("q", bytes(8 * size)))
                    ids = filled
                else:
                    for _ in range(size):
                        ids.append(int(generator.next()))
            finally:
                file.write(ids)
            remaining_count -= size


def run_threads(count, path, *names):
    with ThreadPoolExecutor(len(names)) as pool:
        jobs = [
            pool.submit(write_ids, name, "next", count, f"{path}.{index}") for index, name in enumerate(names)
        ]
    for job in jobs:
        job.result()


def run_forks(count, path, *names):
    children = []
    for index, name in enumerate(names):
        children.append(os.fork())
        if children[-1] == 0:
            write_ids(name, "next", count, f"{path}.{index}")
            sys.exit()
    statuses = [os.waitpid(child, 0)[1] for child in children]
    if any(statuses):
        raise ChildProcessError(statuses)


def handle_request(request):
    match request:
        case "snowflake", name, *pairs:
            generators[name] = rimeid.Snowflake(**parse_options(pairs))
        case "pool", name, source, *pairs:
            generators[name] = rimeid.Pool(generators[source], **parse_options(pairs))
        case "sequence", name, tag, *pairs:
            generators[name] = rimeid.Sequence(tag, **parse_options(pairs))
        case "orders", name, tag, *pairs:
            generators[name] = rimeid.OrderNumbers(tag, **parse_options(pairs))
        case "next", *names:
            return [generators[name].next() for name in names]
        case "take", *arguments:
            write_ids(*arguments)
        case "threads", *arguments:
            run_threads(*arguments)
        case "forks", *arguments:
            run_forks(*arguments)
        case "stat", name, key:
            return [generators[name].stats()[key]]
        case "release", name:
            generators[name].release()
        case _:
            raise ValueError(request)
    return []


def main():
    logging.basicConfig()
    driver_pid = os.getpid()
    for line in sys.stdin:
        try:
            reply = ["ok", *handle_request(line.rstrip("\n").split("\t"))]
        except rimeid.Error as error:
            if os.getpid() != driver_pid:
                raise
            reply = ["error", error.kind, error]
        print(*reply, sep="\t", flush=True)


if __name__ == "__main__":
    main()

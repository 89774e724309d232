"""Starts many hosts simultaneously: `stampede.py DIRECTORY COUNT`, with the options in the environment.

Prints a line for each: its worker, and the seconds from the start to its first ID.
"""

import os
import sys
import time
from pathlib import Path

import rimeid


def run_host(directory, start_reader):
    start_time = float(os.read(start_reader, 32))
    generator = rimeid.Snowflake(state_dir=f"{directory}/state", runtime_dir=f"{directory}/runtime")
    worker = generator.layout.decode(generator.next()).worker
    os.write(1, f"{worker} {time.monotonic() - start_time}\n".encode())


def main(directory, count):
    start_reader, start_writer = os.pipe()
    for index in range(count):
        if os.fork() == 0:
            os.close(start_writer)
            try:
                run_host(directory / str(index), start_reader)
            except rimeid.Error as error:
                print(error, file=sys.stderr, flush=True)
            os._exit(0)
    os.write(start_writer, f"{time.monotonic():<32}".encode() * count)
    for _ in range(count):
        os.wait()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))

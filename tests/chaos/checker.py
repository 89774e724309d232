"""Finds duplicates in a directory of ID files. It does not use rimeid.

A file is called SPACE.HOST.LANGUAGE.KIND.SERIAL and holds native 64-bit integers. No ID may occur twice
in one space. In a space whose name starts with `snowflake`, two hosts may not even have used the same
worker in the same tick: that shows a broken lease even if no ID collided.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy

CHUNK = 1 << 20
SEQUENCE_BITS, WORKER_BITS = 12, 10


@dataclass
class CheckResult:
    #: IDs by (language, kind).
    counts: Counter = field(default_factory=Counter)
    #: How often a worker passed from one host to another.
    handovers: int = 0
    problems: list = field(default_factory=list)


def read_runs(path):
    """Yields (firsts, lasts) for a file's runs of consecutive IDs, so that billions fit in memory."""
    with path.open("rb") as file:
        # A writer that was killed may have left part of an ID.
        while len(chunk := file.read(8 * CHUNK)) >= 8:
            ids = numpy.frombuffer(chunk, numpy.int64, len(chunk) // 8)
            breaks = numpy.flatnonzero(ids[1:] != ids[:-1] + 1)
            yield ids[numpy.append(0, breaks + 1)], ids[numpy.append(breaks, -1)]


def check_space(space, paths, check_result):
    found = [(*pair, numpy.full(len(pair[0]), n)) for n, path in enumerate(paths) for pair in read_runs(path)]
    if not found:
        return
    firsts, lasts, sources = map(numpy.concatenate, zip(*found, strict=True))
    order = numpy.argsort(firsts, kind="stable")
    firsts, lasts, sources = firsts[order], lasts[order], sources[order]
    for path, count in zip(paths, numpy.bincount(sources, lasts - firsts + 1, len(paths)), strict=True):
        check_result.counts[tuple(path.name.split(".")[2:4])] += int(count)

    def report(description, indexes):
        for index in indexes[:5]:
            files = f"{paths[sources[index]].name} and {paths[sources[index + 1]].name}"
            check_result.problems.append(f"{space}: {description} {firsts[index + 1]}, in {files}")

    if min(firsts.min(), lasts.min()) <= 0:
        check_result.problems.append(f"{space}: an ID is not positive")
    # Among runs in order, if any two overlap then two adjacent ones do.
    report("repeated", numpy.flatnonzero(firsts[1:] <= lasts[:-1]))
    if space.startswith("snowflake"):
        hosts = numpy.unique([path.name.split(".")[1] for path in paths], return_inverse=True)[1][sources]
        shared = (firsts[1:] >> SEQUENCE_BITS == lasts[:-1] >> SEQUENCE_BITS) & (hosts[1:] != hosts[:-1])
        report("two hosts had the worker and tick of", numpy.flatnonzero(shared))
        workers = (firsts >> SEQUENCE_BITS) % (1 << WORKER_BITS)
        for worker in numpy.unique(workers):
            check_result.handovers += int(numpy.count_nonzero(numpy.diff(hosts[workers == worker])))


def check_directory(directory):
    spaces, check_result = defaultdict(list), CheckResult()
    for path in sorted(Path(directory).iterdir()):
        spaces[path.name.split(".")[0]].append(path)
    for space, paths in spaces.items():
        check_space(space, paths, check_result)
    if not check_result.counts.total():
        check_result.problems.append("there are no IDs")
    return check_result


if __name__ == "__main__":
    result = check_directory(sys.argv[1])
    print(f"{result.counts.total():,} IDs", *result.problems, sep="\n")
    sys.exit(bool(result.problems))

"""Fails if a module of the core imports from a higher layer, or if sibling modules import each other."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

SOURCE_ROOT = Path(__file__).resolve().parents[2] / "core/src"

# From the highest to the lowest. A module may import from its own layer and from those below it.
LAYERS = [
    "binding",
    "admin check",
    "default generator",
    "pool",
    "snowflake counter",
    "store",
    "options",
    "layout text uuids object_id id_source",
    "runtime",
    "logging sync",
    "sys",
    "error stats time",
]
DEPTHS = {module: depth for depth, layer in enumerate(LAYERS) for module in layer.split()}
# The simulator drives every layer, and replaces the atomics of `sync` in test builds.
EXEMPT = {"lib", "sim"}

type Module = tuple[str, ...]


def expand_paths(text: str) -> Iterator[list[str]]:
    """Every path that `text` spells, with the braces of `use` groups expanded."""
    text = re.sub(r"//.*", "", text)
    group = re.compile(r"((?:\w+::)+)\{([^{}]*)\}")
    while group.search(text):
        text = group.sub(
            lambda match: ", ".join(match[1] + item.strip() for item in match[2].split(",")), text
        )
    return (path.split("::") for path in re.findall(r"\b(?:\w+::)+\w+", text))


def list_imports() -> Iterator[tuple[Module, Module]]:
    exports = {
        path[-1]: path[0] for path in expand_paths((SOURCE_ROOT / "lib.rs").read_text()) if path[0] in DEPTHS
    }
    for file in SOURCE_ROOT.rglob("*.rs"):
        module = tuple(part for part in file.relative_to(SOURCE_ROOT).with_suffix("").parts if part != "mod")
        for path in expand_paths(file.read_text().split("#[cfg(test)]\nmod tests {")[0]):
            if path[0] == "crate":
                yield module, (exports.get(path[1], path[1]), *path[2:])
            elif level_count := path.count("super"):
                yield module, (*module[:-level_count], *path[level_count:])


def find_violations() -> Iterator[str]:
    sibling_imports: defaultdict[Module, set[Module]] = defaultdict(set)
    for importer, imported in list_imports():
        if EXEMPT & {importer[0], imported[0]} or imported[0] not in DEPTHS:
            continue
        if DEPTHS[imported[0]] < DEPTHS[importer[0]]:
            yield f"{'::'.join(importer)} imports {'::'.join(imported)}, which is in a higher layer"
        for length, (own, other) in enumerate(zip(importer, imported, strict=False), 1):
            if own != other:
                sibling_imports[importer[:length]].add(imported[:length])
                break
    try:
        TopologicalSorter(sibling_imports).prepare()
    except CycleError as error:
        yield "import cycle: " + " <- ".join("::".join(module) for module in error.args[1])


if __name__ == "__main__":
    sys.exit("\n".join(sorted(set(find_violations()))) or None)

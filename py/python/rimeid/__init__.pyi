from collections.abc import Buffer
from datetime import date, datetime, timedelta
from os import PathLike
from typing import (
    Any,
    Literal,
    Self,
    SupportsIndex,
    TypedDict,
    Unpack,
    disjoint_base,
    final,
    type_check_only,
)
from uuid import UUID

__all__ = [
    "ClockMovedBack",
    "ClockSkew",
    "Error",
    "Exhausted",
    "Generator",
    "Internal",
    "InvalidId",
    "InvalidOption",
    "Layout",
    "LayoutMismatch",
    "NoFreeWorker",
    "OrderNumbers",
    "Parts",
    "Pool",
    "Sequence",
    "Sequences",
    "Snowflake",
    "StoreUnavailable",
    "StoreUnsafe",
    "StoreWentBack",
    "UnknownSequence",
    "WorkerInUse",
    "WorkerRequired",
    "__version__",
    "configure",
    "default",
    "from_text",
    "get_stats",
    "next_id",
    "object_id",
    "to_text",
    "uuid4",
    "uuid4_str",
    "uuid7",
    "uuid7_str",
]
__version__: str

type _Number = int | str | None
type _Duration = timedelta | str | None
type _Directory = PathLike[str] | str | None
type _Time = datetime | date | str | int

@type_check_only
class _SnowflakeOptions(TypedDict, total=False):
    worker: _Number
    datacenter: _Number
    coordinator: str | None
    worker_range: str | None
    width: _Number
    layout: Layout | str | None
    above: _Number
    namespace: str | None
    max_rollback: _Duration
    lease: _Duration
    timeout: _Duration
    fallback: Literal["none", "random"] | None
    state_dir: _Directory
    runtime_dir: _Directory

@type_check_only
class _PoolOptions(TypedDict, total=False):
    max_age: _Duration

@type_check_only
class _CounterOptions(TypedDict, total=False):
    store: str | None
    timeout: _Duration
    step: _Number
    stride: _Number
    offset: _Number
    state_dir: _Directory
    runtime_dir: _Directory

@type_check_only
class _SequenceOptions(_CounterOptions, total=False):
    start: _Number
    max_step: _Number
    max: _Number

@type_check_only
class _OrderNumbersOptions(_CounterOptions, total=False):
    prefix: str | None
    pattern: str | None
    digits: _Number
    zone: str | None

def next_id() -> int:
    """Return a new ID from the default generator, which `configure` or the environment sets up."""

def configure(**options: Unpack[_SnowflakeOptions]) -> None:
    """Set the options of the default generator. The store is reached at first use."""

def default() -> Snowflake:
    """Return the generator that `next_id` uses."""

def get_stats() -> dict[str, Any]:
    """Return the default generator's health statistics. This never waits and never raises."""

@disjoint_base
class Generator:
    """The base of `Snowflake`, `Sequence` and `Pool`: an endless iterator of IDs, safe in threads and forks."""

    def next(self) -> int:
        """Return a new ID."""
    def try_next(self) -> int | None:
        """Return a new ID, or `None` where `next` would wait."""
    def next_many(self, count: SupportsIndex) -> list[int]:
        """Return `count` new IDs, at most 100,000,000."""
    def fill(self, buffer: Buffer) -> None:
        """Overwrite each item of an `array("q")`, a NumPy `int64` array or the like with a new ID."""
    def stats(self) -> dict[str, Any]:
        """Return health statistics, without waiting."""
    def __iter__(self) -> Self: ...
    def __next__(self) -> int: ...

@final
class Snowflake(Generator):
    """Time-ordered IDs from a given `worker`, or from one that is leased from a `coordinator`."""

    def __new__(cls, **options: Unpack[_SnowflakeOptions]) -> Self: ...
    @property
    def layout(self) -> Layout: ...
    def release(self) -> None:
        """Release this host's lease now."""

@final
class Pool(Generator):
    """Gives each thread a block of IDs from `source`. IDs increase within a thread only."""

    def __new__(cls, source: Snowflake | Sequence, **options: Unpack[_PoolOptions]) -> Self: ...
    @property
    def source(self) -> Snowflake | Sequence: ...

@final
class Sequence(Generator):
    """Small, dense numbers from the counter `name` in a `store`. `start` creates it if it is missing."""

    def __new__(cls, name: str, **options: Unpack[_SequenceOptions]) -> Self: ...
    @property
    def name(self) -> str: ...

@final
class Sequences:
    """The sequences of one `store`, by tag."""

    def __new__(cls, **options: Unpack[_SequenceOptions]) -> Self: ...
    def get(self, tag: str) -> Sequence:
        """Return the sequence for `tag`, which is opened at its first use."""
    def next(self, tag: str) -> int:
        """Return a new number from the sequence for `tag`."""

@final
class OrderNumbers:
    """Readable numbers such as SO20270102000001: a prefix, the date and a counter."""

    def __new__(cls, name: str, **options: Unpack[_OrderNumbersOptions]) -> Self: ...
    @property
    def name(self) -> str: ...
    def next(self) -> str:
        """Return a new order number."""
    def try_next(self) -> str | None:
        """Return a new order number, or `None` where `next` would wait."""
    def stats(self) -> dict[str, Any]:
        """Return health statistics, without waiting."""
    def __iter__(self) -> Self: ...
    def __next__(self) -> str: ...

@final
class Layout:
    """How time, worker and sequence are packed into an ID: a preset such as "discord", or a description."""

    def __new__(cls, description: str = "default") -> Self: ...
    def decode(self, id: SupportsIndex | str) -> Parts:
        """Split an ID, given as an int or as decimal text."""
    def compose(self, time: _Time, worker: int, sequence: int) -> int:
        """Return the ID with these parts, for backfills and fixtures. It is not reserved."""
    def bounds(self, start: _Time, end: _Time) -> tuple[int, int]:
        """Return `(low, high)`, such that `low <= id < high` for every ID with `start <= time < end`."""
    @property
    def epoch(self) -> datetime: ...
    @property
    def ends_at(self) -> datetime: ...
    @property
    def tick_ms(self) -> int: ...
    @property
    def time_bits(self) -> int: ...
    @property
    def worker_bits(self) -> int: ...
    @property
    def sequence_bits(self) -> int: ...
    def __eq__(self, value: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Parts:
    """The fields of an ID. `time` is `unix_ms` as an aware datetime in UTC."""

    def __new__(cls, unix_ms: int, worker: int, sequence: int) -> Self: ...
    @property
    def time(self) -> datetime: ...
    @property
    def unix_ms(self) -> int: ...
    @property
    def worker(self) -> int: ...
    @property
    def sequence(self) -> int: ...
    def __eq__(self, value: object, /) -> bool: ...
    def __hash__(self) -> int: ...

def to_text(id: SupportsIndex | str) -> str:
    """Return an ID as 13 Crockford base-32 characters, which sort as the IDs do."""

def from_text(text: str) -> int:
    """Return the ID that `to_text` wrote as `text`."""

def uuid4() -> UUID:
    """Return a random UUID."""

def uuid7() -> UUID:
    """Return a time-ordered UUID, greater than any that this process made before."""

def uuid4_str() -> str:
    """Return `str(uuid4())` without making the object."""

def uuid7_str() -> str:
    """Return `str(uuid7())` without making the object."""

def object_id() -> str:
    """Return a MongoDB ObjectId as 24 hexadecimal characters."""

class Error(Exception):
    """A failure. Its message says what to do."""

    kind: str
    """The name of the subclass, which is the same in every language."""
    retryable: bool
    """Whether the same call may succeed later with nothing changed."""

class InvalidOption(Error, ValueError):
    """An option or argument is unknown, malformed or out of range."""

class InvalidId(Error, ValueError):
    """A value is not an ID."""

class WorkerRequired(Error):
    """Neither `worker` nor `coordinator` is set."""

class WorkerInUse(Error):
    """Another host or user holds the requested worker."""

class NoFreeWorker(Error):
    """Every worker in `worker_range` is leased."""

class LayoutMismatch(Error):
    """The namespace or order-number name was first used with another format."""

class ClockMovedBack(Error):
    """The clock went back further than `max_rollback`."""

class ClockSkew(Error):
    """This host's clock is over a minute ahead of the store's."""

class Exhausted(Error):
    """The layout, sequence or period has no numbers left."""

class StoreUnavailable(Error):
    """The store cannot be reached, or refused the request."""

class StoreUnsafe(Error):
    """The store can lose an acknowledged write, or holds a corrupt record."""

class StoreWentBack(Error):
    """A counter is below a number that it already issued."""

class UnknownSequence(Error):
    """The sequence does not exist."""

class Internal(Error):
    """A bug in rimeid, or a resource that the operating system refused."""

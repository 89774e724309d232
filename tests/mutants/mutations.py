"""Each safeguard, how to remove it, and which checks must then fail.

An edit is a file under core/src, a piece of its text with one expression «marked», and what replaces that.
White space in the text matches any white space.
"""

from typing import NamedTuple

type Edit = tuple[str, str, str]


class Mutation(NamedTuple):
    name: str
    checks: str
    edits: list[Edit]


def define(name: str, checks: str, *edits: Edit) -> Mutation:
    return Mutation(name, checks, list(edits))


ALLOCATOR, TERM, ENGINE = (f"snowflake/{name}.rs" for name in ("allocator", "term", "engine"))
MANAGER, CLAIM, RENEWAL, FILES = (
    f"snowflake/lease/{name}.rs" for name in ("mod", "claim", "renewal", "host_files")
)
ORDERS = "counter/order_numbers.rs"

MUTATIONS = [
    define("ceiling check", "simulator loom", (ALLOCATOR, "if «tick >= state.get_ceiling()»", "false")),
    define(
        "successor's start tick",
        "simulator loom",
        (CLAIM, "«start_tick.max(layout.tick_from(bound))»", "start_tick"),
        (RENEWAL, "«lease.ceiling > layout.start_of(header.start_tick)»", "state.is_confirmed()"),
    ),
    define("fence before a release", "simulator loom", (MANAGER, "if «state.fence()» { worker", "true")),
    define(
        "fence in the fast path",
        "simulator loom",
        (TERM, "«positions.run_mask | FENCE»", "positions.run_mask"),
    ),
    define("fork epoch", "forks", ("sys/fork.rs", "if «*epoch == get_epoch()» => value", "true")),
    define("reseeding after a fork", "forks", ("sys/random.rs", "«*epoch == fork::get_epoch()»", "true")),
    define(
        "end of pool blocks at a fork",
        "forks",
        (
            "sys/fork.rs",
            "«owner.map_or(&ZERO, |owner| &get_words()[owner.index])»",
            "&*Box::leak(Box::default())",
        ),
    ),
    define(
        "holder check in a renewal",
        "simulator",
        (RENEWAL, "if «lease.holder == Some(header.holder)» { if", "true"),
        (RENEWAL, "«config.is_leased()» && is_unknown", "false"),
    ),
    define(
        "holder check in a release",
        "simulator",
        (RENEWAL, "«is_claiming && old.ceiling <= released.ceiling»", "true"),
    ),
    define(
        "store's consent to a ceiling",
        "simulator",
        (
            RENEWAL,
            "if «!records.swap(store, header.workers(), &entries, &lease)?»",
            "records.swap(store, header.workers(), &entries, &lease)?; false",
        ),
    ),
    define(
        "atomic swap of the position",
        "simulator loom",
        (
            TERM,
            "«last_position.compare_exchange_weak(last, next, Relaxed, Relaxed)»",
            "last_position.store(next, Relaxed); Ok(last)",
        ),
    ),
    define(
        "check for conflicting terms",
        "simulator",
        (RENEWAL, "=> «files.publish_requested_ceiling(context, state, target)?»,", "true"),
    ),
    define("skew check", "simulator", ("store/client/clock_skew.rs", "«skew_ms <= MAX_SKEW_MS»", "true")),
    define("rollback limit", "simulator", ("snowflake/clock_guard.rs", "if «now >= resume_time»", "true")),
    define("joining without the store", "simulator", (ENGINE, "if «self.lease.join()» =>", "false")),
    define("pool timer", "simulator", ("pool.rs", "«!state.set_timer()»", "false")),
    define(
        "retry of a counter's lost swap",
        "simulator",
        (
            "store/record.rs",
            "«store.swap(key, old.as_ref(), &encode(&new))?.is_some()»",
            "store.swap(key, old.as_ref(), &encode(&new))?; true",
        ),
    ),
    define(
        "check that a counter increases", "simulator", ("counter/sequence.rs", "if «next >= reached»", "true")
    ),
    define(
        "forward-only period",
        "simulator",
        (
            ORDERS,
            "«self.period_at(self.runtime.read_wall()) > position.0»",
            "self.period_at(self.runtime.read_wall()) != position.0",
        ),
        (ORDERS, "«position.max((self.period_at(clocks.host), 1))»", "(self.period_at(clocks.host), 1)"),
    ),
    define(
        "retry for a health check",
        "simulator",
        ("store/client/retry.rs", "«(error.is_some() || needs_store) && can_retry»", "false"),
    ),
    define("refusal of a copied host file", "simulator", (FILES, "if «state.is_copy(file_id)»", "false")),
    define("write IDs of a host file", "simulator", (RENEWAL, "«!state.has_registered(write_id)»", "false")),
    define(
        "renewal after a forward step",
        "simulator",
        (ALLOCATOR, "«self.needs_verification(state, now)»", "false"),
    ),
    define(
        "move after a forward step",
        "simulator",
        (RENEWAL, "«self.0.has_free_worker(store, &clocks)?»", "false"),
    ),
    define("no release by a clone", "simulator", (RENEWAL, "«context.has_unverified_step(state)»", "false")),
    define("locks that show orphans", "simulator", (FILES, "if «!orphan_keys.is_empty()»", "false")),
    define(
        "extension within the standby reservation",
        "simulator",
        (ENGINE, "«self.lease.try_extend()»", "false"),
    ),
    define(
        "holder check in an extension",
        "simulator",
        (RENEWAL, "|lease| «lease.holder == Some(header.holder)»)", "true"),
    ),
    define(
        "revocation of a standby reservation",
        "simulator",
        (CLAIM, "«self.revoke_standby(store, &mut entries, &is_replaced)?»", "0"),
    ),
    define(
        "boot check of a standby reservation",
        "simulator",
        ("snowflake/lease/records.rs", "«standby.boot_hash == boot_hash»", "true"),
    ),
    define("wait at the maximum lead", "simulator", (CLAIM, "«lead_ms - guard.get_max_lead_ms()»", "0")),
    define(
        "check of above before the layout is stored",
        "simulator",
        (CLAIM, "if «tick > config.layout.tick_at(latest)»", "false"),
    ),
    define(
        "watermark shared by equal counters",
        "simulator",
        ("counter/sequence.rs", "«registry.get_watermarks(&id)»", "Arc::default()"),
    ),
    define(
        "removal of competing staged files", "file_swap", ("sys/replace.rs", "if «is_competing» &&", "false")
    ),
    define("wipe on a raw fork", "raw_fork", ("sys/fork.rs", "«libc::MADV_WIPEONFORK»", "libc::MADV_NORMAL")),
]

//! Generators of 64-bit IDs: the default one, Snowflakes, sequences and pools.

use std::ffi::c_char;

use rimeid::binding::{Generator, IdSource, check_batch, next_id_fast};
use rimeid::{Error, ErrorKind, Sequence, Sequences, Snowflake};

use crate::call::run_blocking_call;
use crate::convert::{Buffer, create_object, get_numeric_stat, read_options, read_string, required};
use crate::status::rimeid_status::RIMEID_OK;
use crate::status::{CallResult, Failure, rimeid_status};

/// The maximum count of IDs in one call.
pub const RIMEID_MAX_BATCH: usize = 100_000_000;
// cbindgen can only copy a literal.
const _: () = assert!(RIMEID_MAX_BATCH == rimeid::MAX_BATCH);

/// A Snowflake, a sequence or a pool. Any number of threads may share one, and it survives a fork.
pub struct rimeid_generator(Generator);

impl rimeid_generator {
    /// Returns this Snowflake, or this pool's source Snowflake.
    pub(crate) fn get_snowflake(&self) -> CallResult<Snowflake> {
        match self.0.get_source() {
            Generator::Snowflake(snowflake) => Ok(snowflake),
            _ => Err(Error::new(
                ErrorKind::InvalidOption,
                "`generator` is a sequence, which has no layout and no lease; pass a Snowflake",
            )
            .into()),
        }
    }
}

/// Writes the ID from `fast`, or else calls `slow`.
#[inline(always)]
fn take_id(
    mut id: Option<&mut i64>,
    fast: impl FnOnce() -> Option<i64>,
    slow: impl FnOnce(Option<&mut i64>) -> rimeid_status,
) -> rimeid_status {
    if let Some(id) = &mut id
        && let Some(value) = fast()
    {
        **id = value;
        return RIMEID_OK;
    }
    slow(id)
}

#[cold]
#[inline(never)]
fn take_id_slow(id: Option<&mut i64>, slow: impl FnOnce() -> CallResult<Option<i64>>) -> rimeid_status {
    run_blocking_call(|| {
        required!(id);
        *id = slow()?.ok_or(Failure::WouldBlock)?;
        Ok(())
    })
}

/// Takes an ID from the default generator, which the environment or rimeid_configure sets up.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_next_id(id: Option<&mut i64>) -> rimeid_status {
    take_id(id, next_id_fast, |id| take_id_slow(id, || Ok(Some(rimeid::next_id()?))))
}

/// As rimeid_next_id, but gives RIMEID_WOULD_BLOCK instead of waiting.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_try_next_id(id: Option<&mut i64>) -> rimeid_status {
    take_id(id, next_id_fast, |id| take_id_slow(id, || Ok(rimeid::try_next_id()?)))
}

/// Sets the default generator's options. They are checked now, and it connects at its first use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_configure(options: *const *const c_char) -> rimeid_status {
    // SAFETY: the header's contract for options.
    run_blocking_call(|| Ok(rimeid::configure(&unsafe { read_options(options) }?)?))
}

/// Writes the default generator's statistics as a JSON object. It never waits, and fails only for the buffer:
/// if the generator cannot start, "healthy" is false and "last_error" has the cause.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_get_stats(
    buffer: *mut c_char,
    size: usize,
    needed: Option<&mut usize>,
) -> rimeid_status {
    run_blocking_call(|| {
        // SAFETY: the header's contract for buffers.
        unsafe { Buffer::new(buffer, size) }.write_sized(&rimeid::get_stats().to_json(), needed)
    })
}

/// Makes a handle on the default generator, for its layout, its lease or a pool. Free it as any other.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_default(out: Option<&mut *mut rimeid_generator>) -> rimeid_status {
    run_blocking_call(|| create_object(out, || Ok(rimeid_generator(rimeid::default()?.into()))))
}

/// Makes a Snowflake generator. It needs `worker` or `coordinator`, here or in the environment.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_snowflake_new(
    options: *const *const c_char,
    out: Option<&mut *mut rimeid_generator>,
) -> rimeid_status {
    run_blocking_call(|| {
        // SAFETY: the header's contract for options.
        let options = unsafe { read_options(options) }?;
        create_object(out, || Ok(rimeid_generator(Snowflake::new(&options)?.into())))
    })
}

/// Makes a pool, which gives each thread a block of a Snowflake's or a sequence's IDs. `source` may
/// be freed at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_pool_new(
    source: Option<&rimeid_generator>,
    options: *const *const c_char,
    out: Option<&mut *mut rimeid_generator>,
) -> rimeid_status {
    run_blocking_call(|| {
        required!(source);
        // SAFETY: the header's contract for options.
        let options = unsafe { read_options(options) }?;
        create_object(out, || Ok(rimeid_generator(source.0.create_pool(&options)?.into())))
    })
}

/// Opens the sequence `name` in `store`. The option `start` creates it if it is missing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_sequence_new(
    name: *const c_char,
    options: *const *const c_char,
    out: Option<&mut *mut rimeid_generator>,
) -> rimeid_status {
    run_blocking_call(|| {
        // SAFETY: the header's contract for strings and options.
        let (name, options) = unsafe { (read_string(name, "name")?, read_options(options)?) };
        create_object(out, || Ok(rimeid_generator(Sequence::new(name, &options)?.into())))
    })
}

/// Takes an ID. It may wait for the next tick, or up to `timeout` for a store.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_next(generator: Option<&rimeid_generator>, id: Option<&mut i64>) -> rimeid_status {
    let snowflake_fast_path = || match &generator?.0 {
        Generator::Snowflake(snowflake) => snowflake.next_fast(),
        _ => None,
    };
    take_id(id, snowflake_fast_path, |id| next_from_any_generator(generator, id))
}

/// Not inlined, and `extern` so that it cannot unwind: `rimeid_next` then jumps here, and needs no stack frame.
#[inline(never)]
extern "C" fn next_from_any_generator(
    generator: Option<&rimeid_generator>,
    id: Option<&mut i64>,
) -> rimeid_status {
    let slow = move || {
        required!(generator);
        Ok(Some(generator.0.next()?))
    };
    take_id(id, || generator?.0.next_ready(), |id| take_id_slow(id, slow))
}

/// As rimeid_next, but gives RIMEID_WOULD_BLOCK instead of waiting.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_try_next(
    generator: Option<&rimeid_generator>,
    id: Option<&mut i64>,
) -> rimeid_status {
    let slow = move || {
        required!(generator);
        Ok(generator.0.try_next()?)
    };
    take_id(id, || generator?.0.next_ready(), |id| take_id_slow(id, slow))
}

/// Takes `count` IDs, at most RIMEID_MAX_BATCH. After a failure `ids` may be partly written: use none of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_fill(
    generator: Option<&rimeid_generator>,
    ids: *mut i64,
    count: usize,
) -> rimeid_status {
    run_blocking_call(|| {
        required!(generator);
        // A negative number that was converted to size_t is rejected here.
        if check_batch(count as i128)? == 0 {
            return Ok(());
        }
        if ids.is_null() {
            return Err(Failure::NullPointer("ids"));
        }
        // SAFETY: the caller has `count` IDs at `ids`, and the core only writes to them.
        Ok(generator.0.fill(unsafe { std::slice::from_raw_parts_mut(ids, count) })?)
    })
}

/// Releases this host's lease. The next call on the host, in any process, leases again.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_release(generator: Option<&rimeid_generator>) -> rimeid_status {
    run_blocking_call(|| {
        required!(generator);
        Ok(generator.get_snowflake()?.release()?)
    })
}

/// Writes the generator's statistics as a JSON object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_stats(
    generator: Option<&rimeid_generator>,
    buffer: *mut c_char,
    size: usize,
    needed: Option<&mut usize>,
) -> rimeid_status {
    run_blocking_call(|| {
        required!(generator);
        // SAFETY: the header's contract for buffers.
        unsafe { Buffer::new(buffer, size) }.write_sized(&generator.0.stats().to_json(), needed)
    })
}

/// Reads one numeric statistic, such as "worker", "rollbacks" or "healthy" (1 or 0).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_stat(
    generator: Option<&rimeid_generator>,
    name: *const c_char,
    value: Option<&mut i64>,
) -> rimeid_status {
    run_blocking_call(|| {
        required!(generator, value);
        // SAFETY: the header's contract for strings.
        *value = get_numeric_stat(&generator.0.stats(), unsafe { read_string(name, "name") }?)?;
        Ok(())
    })
}

/// Frees a generator. Its host keeps the lease until that expires.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_free(generator: Option<Box<rimeid_generator>>) {
    free_object(generator);
}

pub(crate) fn free_object<T>(object: Option<Box<T>>) {
    run_blocking_call(|| {
        drop(object);
        Ok(())
    });
}

/// The sequences of one store, each opened at the first use of its tag.
pub struct rimeid_sequences(Sequences);

/// Makes a set of sequences that share `options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_sequences_new(
    options: *const *const c_char,
    out: Option<&mut *mut rimeid_sequences>,
) -> rimeid_status {
    run_blocking_call(|| {
        // SAFETY: the header's contract for options.
        let options = unsafe { read_options(options) }?;
        create_object(out, || Ok(rimeid_sequences(Sequences::new(&options)?)))
    })
}

/// Takes a number from the sequence `tag`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_sequences_next(
    sequences: Option<&rimeid_sequences>,
    tag: *const c_char,
    id: Option<&mut i64>,
) -> rimeid_status {
    run_blocking_call(|| {
        required!(sequences, id);
        // SAFETY: the header's contract for strings.
        *id = sequences.0.next(unsafe { read_string(tag, "tag") }?)?;
        Ok(())
    })
}

/// Frees a set of sequences.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_sequences_free(sequences: Option<Box<rimeid_sequences>>) {
    free_object(sequences);
}

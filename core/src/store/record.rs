//! The text of a stored record: `rimeid FORMAT CHECKSUM NONCE JSON`.
//!
//! The checksum is the CRC-32 of what follows it, so a damaged number is never read as a smaller
//! one. The random nonce makes every write differ, which a store that compares values relies on.
//! An increment on the server keeps the nonce, and differs by its larger number.

use std::time::Instant;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::contention::Backoff;
use super::key::Key;
use super::traits::{Increment, Record, RecordStore};
use crate::error::{Error, Result, error};
use crate::sys::random;

const FORMAT: u32 = 1;

/// The byte offsets of the checksum, of the text that it covers, and of the JSON.
pub(super) const CHECKSUM_OFFSET: usize = "rimeid 1 ".len();
pub(super) const BODY_OFFSET: usize = CHECKSUM_OFFSET + 9;
pub(super) const JSON_OFFSET: usize = BODY_OFFSET + 17;

/// The maximum number of conflicting swaps before an update fails with a retryable error.
pub(crate) const SWAP_TRIES: usize = 16;

pub(crate) fn encode(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("records hold only numbers and text");
    let body = format!("{:016x} {json}", random::next_u64());
    format!("rimeid {FORMAT} {:08x} {body}", crc32fast::hash(body.as_bytes()))
}

pub(crate) fn decode<T: DeserializeOwned>(key: &Key, record: &Record) -> Result<T> {
    let damaged = || {
        error!(
            StoreUnsafe,
            "the record {key} is damaged, and recreating it could repeat IDs: restore it, or see \
             StoreUnsafe in the manual{}",
            if key.dir.starts_with("namespaces/") {
                " (for a static worker: rimeid workers reset)"
            } else {
                ""
            }
        )
    };
    let fields: Vec<&str> = record.value.trim_ascii_end().splitn(4, ' ').collect();
    let ["rimeid", format, checksum, body] = fields[..] else { return Err(damaged()) };
    match format.parse::<u32>() {
        Ok(FORMAT) => {}
        Ok(newer) if newer > FORMAT => {
            return Err(error!(
                StoreUnsafe,
                "the record {key} has format {newer}, and this release reads {FORMAT}: upgrade rimeid"
            ));
        }
        _ => return Err(damaged()),
    }
    if u32::from_str_radix(checksum, 16) != Ok(crc32fast::hash(body.as_bytes())) {
        return Err(damaged());
    }
    let (_nonce, json) = body.split_once(' ').ok_or_else(damaged)?;
    serde_json::from_str(json).map_err(|_| damaged())
}

/// Verifies a record that a server has incremented, and returns its last number.
pub(super) fn decode_incremented(key: &Key, record: &Record) -> Result<i64> {
    decode::<serde::de::IgnoredAny>(key, record)?;
    let number = record.value.trim_end_matches('}').rsplit(':').next().and_then(|digits| digits.parse().ok());
    number.ok_or_else(|| error!(Internal, "the incremented record {key} does not end in a number"))
}

/// Applies `change` to a record until a swap succeeds. `change` is given the store and the current value,
/// and returns the value to write, if any, and the result.
pub(crate) fn update<S: RecordStore + ?Sized, T: Serialize + DeserializeOwned, R>(
    store: &mut S,
    key: &Key,
    change: impl FnMut(&mut S, Option<T>) -> Result<(Option<T>, R)>,
) -> Result<R> {
    update_or_increment(store, key, |_| Ok(None), change)
}

/// Like [`update`], but once `key` has had a conflict, each attempt first calls `increment`, which
/// returns the result if it made the same change with [`increment_last_field`].
pub(crate) fn update_or_increment<S: RecordStore + ?Sized, T: Serialize + DeserializeOwned, R>(
    store: &mut S,
    key: &Key,
    mut increment: impl FnMut(&mut S) -> Result<Option<R>>,
    mut change: impl FnMut(&mut S, Option<T>) -> Result<(Option<T>, R)>,
) -> Result<R> {
    let mut backoff = Backoff::new(key, store.get_max_backoff());
    for _ in 0..SWAP_TRIES {
        if backoff.has_conflicted()
            && let Some(result) = increment(store)?
        {
            return Ok(result);
        }
        backoff.sleep_before_attempt();
        let started_at = Instant::now();
        let old = store.read(key)?;
        let value = old.as_ref().map(|record| decode(key, record)).transpose()?;
        let (new, result) = change(store, value)?;
        let Some(new) = new else { return Ok(result) };
        if store.swap(key, old.as_ref(), &encode(&new))?.is_some() {
            backoff.record_success();
            return Ok(result);
        }
        backoff.record_conflict(started_at);
    }
    Err(contended(key))
}

/// Adds `count` to a record's last field on the server, if its other fields equal those of `template`
/// and the sum is at most `max_value`. Returns the sum. The last field of `template` must be 0.
pub(crate) fn increment_last_field<S: RecordStore + ?Sized>(
    store: &mut S,
    key: &Key,
    template: &impl Serialize,
    count: i64,
    max_value: i64,
) -> Result<Option<i64>> {
    let json = serde_json::to_string(template).expect("records hold only numbers and text");
    let Some(json_prefix) = json.strip_suffix("0}").filter(|_| count < max_value) else { return Ok(None) };
    store.increment(key, &Increment { json_prefix: json_prefix.to_owned(), count, max_value })
}

pub(crate) fn contended(key: &Key) -> Error {
    error!(StoreUnavailable, "too many clients are writing {key} at once: retry, or use a larger step")
}

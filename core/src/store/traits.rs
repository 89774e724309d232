//! The operations that a backend provides.

use std::ops::Range;
use std::time::Duration;

use super::key::Key;
use crate::error::{Result, error};

/// A stored value and the revision that a swap compares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Text of under 2 KiB. No two writes to one key carry the same value.
    pub value: String,
    /// The server's revision, or 0 on a store that compares values.
    pub revision: i64,
}

/// A sequence's counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counter {
    /// The lowest unallocated number: Leaf's `max_id`.
    pub next: i64,
    /// The stored segment size, or `None` for a ticket table.
    pub step: Option<i64>,
}

/// Numbers that a store has recorded as allocated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    /// The numbers; never empty.
    pub numbers: Range<i64>,
    /// The index of the ticket server, or 0 on other stores. Numbers increase for each index.
    pub server_index: usize,
}

/// An addition to the number that ends a record's JSON object.
#[derive(Clone, Debug)]
pub struct Increment {
    /// The expected JSON before the number.
    pub json_prefix: String,
    /// The positive amount to add.
    pub count: i64,
    /// The maximum sum, at most 10^18.
    pub max_value: i64,
}

/// One connection to a store, used by one thread at a time.
///
/// Every method runs on a background thread that blocks `SIGPIPE`, and bounds each wait by the
/// connection's timeout. After any error the connection is dropped, because a late reply could be
/// read as the next one. A method never resends a write that may have been applied.
///
/// `StoreUnavailable` is retried on a new connection if it is retryable. No message holds a credential.
pub trait Store: RecordStore + CounterStore {}

impl<S: RecordStore + CounterStore> Store for S {}

/// Records that change by compare-and-swap, and the server's clock.
pub trait RecordStore: Send {
    /// Reads a record. The result may be stale, except after a failed swap on this connection.
    fn read(&mut self, key: &Key) -> Result<Option<Record>>;

    /// Durably writes `value` if the record equals `expected` (`None`: is missing), and returns the new
    /// record, or `None` on a conflict. After an error the write may still be applied.
    fn swap(&mut self, key: &Key, expected: Option<&Record>, value: &str) -> Result<Option<Record>>;

    /// Returns the name and record of every key in `directory`, in any order. A missing one is empty.
    fn list(&mut self, directory: &str) -> Result<Vec<(String, Record)>>;

    /// Returns the server's clock in Unix milliseconds, accurate to about a second.
    fn now_ms(&mut self) -> Result<i64>;

    /// Like `now_ms`, but returns `None` if reading the clock needs a write.
    fn peek_now_ms(&mut self) -> Result<Option<i64>> {
        self.now_ms().map(Some)
    }

    /// Durably applies `increment` in one step on the server, and returns the sum. Returns `None`, with
    /// nothing written, if the record does not match or the store cannot compute this sum.
    fn increment(&mut self, _key: &Key, _increment: &Increment) -> Result<Option<i64>> {
        Ok(None)
    }

    /// Returns the longest pause between two conflicting updates. The default suits a store on which
    /// contended updates use `increment`. A simulated store returns zero, because the backoff uses real
    /// time and state that the whole process shares.
    fn get_max_backoff(&self) -> Duration {
        Duration::from_millis(50)
    }

    /// Swaps `value` into several keys of one directory, and returns whether every swap succeeded.
    /// It need not be atomic: some keys may have been written when it returns `false`.
    fn swap_each(&mut self, swaps: &[(Key, Option<Record>)], value: &str) -> Result<bool> {
        commit_in_batches(swaps, 1, |batch| self.swap(&batch[0].0, batch[0].1.as_ref(), value))
    }
}

/// The counters of sequences. Each `name` is the user's text, of 1 to 128 characters.
pub trait CounterStore: Send {
    /// Reads a counter.
    fn counter(&mut self, name: &str) -> Result<Option<Counter>>;

    /// Returns every counter with its name, in any order. A name whose key was truncated stays escaped.
    fn list_counters(&mut self) -> Result<Vec<(String, Counter)>>;

    /// Creates a counter, and returns `false` if it exists.
    fn create_counter(&mut self, name: &str, start: i64, step: i64) -> Result<bool>;

    /// Allocates 1 to `count` numbers: fewer only at the counter's maximum or from a ticket table.
    /// Returns `None` if the counter is missing, and `Exhausted` if it is at its maximum.
    fn take(&mut self, name: &str, count: i64) -> Result<Option<Vec<Segment>>>;

    /// Increases `next` to at least `min_next`, and returns whether the counter exists.
    fn raise_counter(&mut self, name: &str, min_next: i64) -> Result<bool>;
}

/// Marks a [`CounterStore`] that cannot hold records: every record operation is `InvalidOption`.
pub(super) trait CountersOnly: CounterStore {
    fn refuse_records<T>(&self) -> Result<T> {
        let remedy = "for leases and order numbers, use one server without tickets=";
        Err(error!(InvalidOption, "a ticket table serves only sequences: {remedy}"))
    }
}

impl<S: CountersOnly> RecordStore for S {
    fn read(&mut self, _: &Key) -> Result<Option<Record>> {
        self.refuse_records()
    }

    fn swap(&mut self, _: &Key, _: Option<&Record>, _: &str) -> Result<Option<Record>> {
        self.refuse_records()
    }

    fn list(&mut self, _: &str) -> Result<Vec<(String, Record)>> {
        self.refuse_records()
    }

    fn now_ms(&mut self) -> Result<i64> {
        self.refuse_records()
    }
}

/// Commits `swaps` in batches of `batch_size`. Returns `false` at the first conflict.
pub(super) fn commit_in_batches<T>(
    swaps: &[(Key, Option<Record>)],
    batch_size: usize,
    mut commit: impl FnMut(&[(Key, Option<Record>)]) -> Result<Option<T>>,
) -> Result<bool> {
    swaps.chunks(batch_size).try_fold(true, |succeeded, batch| Ok(succeeded && commit(batch)?.is_some()))
}

//! Counters: as records, or on a server that has an atomic add.

use serde::{Deserialize, Serialize};

use super::key::Key;
use super::record::{decode, update};
use super::traits::{Counter, CounterStore, Record, RecordStore, Segment};
use crate::error::{Error, Result, error, quoted};

pub(super) const DIRECTORY: &str = "sequences";

/// Marks a store that has no atomic add, and keeps each counter in a record.
pub trait CountersAsRecords: RecordStore {}

#[derive(Serialize, Deserialize)]
struct StoredCounter {
    #[serde(rename = "next")]
    next: i64,
    #[serde(rename = "step")]
    step: i64,
}

fn decode_counter(key: &Key, record: &Record) -> Result<Counter> {
    decode(key, record).map(|StoredCounter { next, step }| Counter { next, step: Some(step) })
}

impl<S: CountersAsRecords> CounterStore for S {
    fn counter(&mut self, name: &str) -> Result<Option<Counter>> {
        let key = Key::new(DIRECTORY, name);
        self.read(&key)?.map(|record| decode_counter(&key, &record)).transpose()
    }

    fn list_counters(&mut self) -> Result<Vec<(String, Counter)>> {
        let records = self
            .list(DIRECTORY)?
            .into_iter()
            .map(|(name, record)| (Key { dir: DIRECTORY.into(), name }, record));
        records.map(|(key, record)| Ok((Key::unescape(&key.name), decode_counter(&key, &record)?))).collect()
    }

    fn create_counter(&mut self, name: &str, next: i64, step: i64) -> Result<bool> {
        update(self, &Key::new(DIRECTORY, name), |_, old| match old {
            Some(_) => Ok((None, false)),
            None => Ok((Some(StoredCounter { next, step }), true)),
        })
    }

    fn take(&mut self, name: &str, count: i64) -> Result<Option<Vec<Segment>>> {
        update(self, &Key::new(DIRECTORY, name), |_, old| {
            let Some(StoredCounter { next, step }) = old else { return Ok((None, None)) };
            let numbers = next..next.saturating_add(count);
            if numbers.is_empty() {
                return Err(exhausted_error(name));
            }
            let new = StoredCounter { next: numbers.end, step };
            Ok((Some(new), Some(vec![Segment { numbers, server_index: 0 }])))
        })
    }

    fn raise_counter(&mut self, name: &str, min_next: i64) -> Result<bool> {
        update(self, &Key::new(DIRECTORY, name), |_, old| match old {
            Some(StoredCounter { next, step }) => {
                Ok((Some(StoredCounter { next: next.max(min_next), step }), true))
            }
            None => Ok((None, false)),
        })
    }
}

/// The result of an atomic add.
pub(super) enum AddResult {
    NewValue(u64),
    /// The sum exceeds the counter's type, and nothing changed.
    Overflow,
    MissingCounter,
}

/// Adds `count`, halving it on overflow. As in Leaf, the segment excludes the counter's new value.
pub(super) fn take_by_adding(
    name: &str,
    mut count: i64,
    mut add: impl FnMut(i64) -> Result<AddResult>,
) -> Result<Option<Vec<Segment>>> {
    while count > 0 {
        match add(count)? {
            AddResult::MissingCounter => return Ok(None),
            AddResult::Overflow => count /= 2,
            AddResult::NewValue(end) => {
                // An unsigned column can exceed `i64::MAX`.
                let [start, end] = [end.saturating_sub(count.unsigned_abs()), end]
                    .map(|bound| i64::try_from(bound).unwrap_or(i64::MAX));
                if start == end {
                    break;
                }
                return Ok(Some(vec![Segment { numbers: start..end, server_index: 0 }]));
            }
        }
    }
    Err(exhausted_error(name))
}

fn exhausted_error(name: &str) -> Error {
    let remedy = "use another sequence, or widen a max_id column to bigint";
    error!(Exhausted, "sequence {} has reached the maximum value of its counter: {remedy}", quoted(name))
}

//! A store's records in memory.

use std::collections::BTreeMap;

use crate::Options;
use crate::snowflake::lease::records::{LeaseRecord, WorkerRecords};
use crate::store::record::decode;
use crate::store::{Key, Record};

pub(super) const NAMESPACE: &str = "default";

/// Options for a Snowflake, from `name=value` pairs. The environment has no say in them.
pub(super) fn snowflake_options(pairs: &str) -> Options {
    let unset = "worker=none datacenter=none coordinator=none worker_range=none width=1 above=none fallback=none \
                 max_rollback=10s lease=1s timeout=5s state_dir=/state runtime_dir=/run";
    options(&format!("{unset} namespace={NAMESPACE} {pairs}"))
}

pub(super) fn options(pairs: &str) -> Options {
    let mut options = Options::new();
    pairs.split_whitespace().for_each(|pair| options.set_pair(pair).unwrap());
    options
}

/// Every value that each record has had, so that the store can be read as it was.
#[derive(Default)]
pub(super) struct Table {
    history: BTreeMap<Key, Vec<Record>>,
    pub(super) revision: i64,
}

fn as_of(history: &[Record], revision: i64) -> Option<&Record> {
    history.iter().rfind(|record| record.revision <= revision)
}

impl Table {
    pub(super) fn read(&self, key: &Key, revision: i64) -> Option<Record> {
        as_of(self.history.get(key)?, revision).cloned()
    }

    pub(super) fn list(&self, dir: &str, revision: i64) -> Vec<(String, Record)> {
        let inside = self.history.iter().filter(|(key, _)| key.dir == dir);
        inside.filter_map(|(key, all)| Some((key.name.clone(), as_of(all, revision)?.clone()))).collect()
    }

    pub(super) fn swap(&mut self, key: &Key, expected: Option<&Record>, value: &str) -> Option<Record> {
        if !self.history.contains_key(key) {
            self.history.insert(key.clone(), Vec::new());
        }
        let history = self.history.get_mut(key).filter(|history| history.last() == expected)?;
        self.revision += 1;
        history.push(Record { value: value.to_owned(), revision: self.revision });
        history.last().cloned()
    }

    #[cfg(not(rimeid_loom))]
    pub(super) fn forget_after(&mut self, revision: i64) {
        self.history.values_mut().for_each(|history| history.retain(|record| record.revision <= revision));
    }

    /// What the store has recorded as taken of a worker: every time before this.
    pub(super) fn ceiling_ms(&self, worker: u64) -> i64 {
        let key = WorkerRecords::new(NAMESPACE).key(worker);
        let latest = self.history.get(&key).and_then(|history| history.last());
        latest.map_or(0, |record| decode::<LeaseRecord>(&key, record).unwrap().ceiling.0)
    }
}

//! A namespace's records in a store: its layout, and one for each worker that has ever been used.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::standby::Standby;
use crate::error::{error, quoted};
use crate::store::record::{contended, decode, encode, update};
use crate::store::{Key, Record, Store};
use crate::time::{MonotonicNs, UnixMs};
use crate::{Error, Layout, Result};

/// A worker's record. It is changed only by compare-and-swap, and never deleted.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct LeaseRecord {
    /// Every ID of this worker, from any holder, has an earlier time.
    #[serde(rename = "ceiling_ms")]
    pub(crate) ceiling: UnixMs,
    /// The host file that may raise the ceiling; none after a release.
    pub(crate) holder: Option<u64>,
    /// The latest that the holder's clock has been, so that a rollback can be measured after a reboot.
    #[serde(rename = "clock_ms")]
    pub(crate) latest_clock: UnixMs,
    /// For operators: the host and process that last wrote it.
    #[serde(rename = "who")]
    pub(crate) writer: String,
    /// Random. It tells a host file's own writes from those of its clones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) write_id: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) standby: Option<Standby>,
    /// For a worker that an operator has reserved: its ceiling before that.
    #[serde(rename = "unreserved_ceiling_ms", skip_serializing_if = "Option::is_none")]
    pub(crate) unreserved_ceiling: Option<UnixMs>,
}

impl LeaseRecord {
    /// The time that the worker's IDs are before, if `monotonic` was read after this record in the boot `boot_hash`.
    pub(super) fn get_bound(&self, layout: &Layout, boot_hash: u64, monotonic: MonotonicNs) -> UnixMs {
        let standby = self.standby.filter(|standby| standby.boot_hash == boot_hash);
        standby.map_or(self.ceiling, |standby| standby.get_bound(layout, monotonic).min(self.ceiling))
    }
}

/// A worker's record as it was read.
pub(crate) struct Entry {
    pub(crate) record: Record,
    /// An error if it is damaged.
    pub(crate) lease: Result<LeaseRecord>,
}

pub(crate) type Entries = BTreeMap<u64, Entry>;

#[derive(Serialize, Deserialize)]
struct Pin {
    layout: String,
}

#[derive(Clone)]
pub(crate) struct WorkerRecords {
    namespace: String,
    pin_key: Key,
    directory: String,
}

impl WorkerRecords {
    pub(crate) fn new(namespace: &str) -> Self {
        let root = format!("namespaces/{}", Key::escape(namespace));
        Self {
            namespace: namespace.to_owned(),
            pin_key: Key::new(&root, "layout"),
            directory: format!("{root}/workers"),
        }
    }

    pub(crate) fn key(&self, worker: u64) -> Key {
        Key::new(&self.directory, &worker.to_string())
    }

    /// The records that exist for these workers.
    pub(crate) fn read(&self, store: &mut dyn Store, workers: RangeInclusive<u64>) -> Result<Entries> {
        let found = if workers.start() == workers.end() {
            store
                .read(&self.key(*workers.start()))?
                .map(|record| (*workers.start(), record))
                .into_iter()
                .collect()
        } else {
            let listed = store.list(&self.directory)?.into_iter();
            listed.filter_map(|(name, record)| Some((name.parse().ok()?, record))).collect::<Vec<_>>()
        };
        let selected = found.into_iter().filter(|(worker, _)| workers.contains(worker));
        Ok(selected
            .map(|(worker, record)| (worker, Entry { lease: decode(&self.key(worker), &record), record }))
            .collect())
    }

    pub(crate) fn verify_unchanged(
        &self,
        store: &mut dyn Store,
        workers: RangeInclusive<u64>,
        entries: &Entries,
    ) -> Result<()> {
        let current = self.read(store, workers.clone())?;
        let is_unchanged =
            current.values().map(|entry| &entry.record).eq(entries.values().map(|entry| &entry.record));
        if is_unchanged { Ok(()) } else { Err(self.contention_error(*workers.start())) }
    }

    pub(crate) fn contention_error(&self, worker: u64) -> Error {
        contended(&self.key(worker))
    }

    /// Writes `lease` for each of `workers` if it is as in `entries`, and tells whether all were.
    pub(crate) fn swap(
        &self,
        store: &mut dyn Store,
        workers: impl Iterator<Item = u64>,
        entries: &Entries,
        lease: &LeaseRecord,
    ) -> Result<bool> {
        let expected = |worker| entries.get(&worker).map(|entry| entry.record.clone());
        let swaps: Vec<_> = workers.map(|worker| (self.key(worker), expected(worker))).collect();
        store.swap_each(&swaps, &encode(lease))
    }

    /// The layout that the namespace is pinned to, if it has been used.
    pub(crate) fn read_layout(&self, store: &mut dyn Store) -> Result<Option<String>> {
        store.read(&self.pin_key)?.map(|record| Ok(decode::<Pin>(&self.pin_key, &record)?.layout)).transpose()
    }

    /// Fails if the namespace is pinned to another layout, since IDs of two layouts could be equal.
    pub(crate) fn check_layout(&self, pinned: Option<&str>, layout: &Layout) -> Result<()> {
        let Some(pinned) = pinned.filter(|pinned| *pinned != layout.description()) else { return Ok(()) };
        Err(error!(
            LayoutMismatch,
            "the namespace {} uses the layout {}, not {layout}: use that layout, or another namespace",
            quoted(&self.namespace),
            Layout::parse(pinned).map_or(pinned.to_owned(), |pinned| pinned.to_string())
        ))
    }

    /// Pins the namespace to `layout`, or checks that it is.
    pub(crate) fn pin_layout(&self, store: &mut dyn Store, layout: &Layout) -> Result<()> {
        update(store, &self.pin_key, |_, pin: Option<Pin>| {
            self.check_layout(pin.as_ref().map(|pin| &*pin.layout), layout)?;
            Ok((pin.is_none().then(|| Pin { layout: layout.description() }), ()))
        })
    }

    /// Replaces a damaged pin.
    pub(crate) fn repair_layout_pin(&self, store: &mut dyn Store, layout: &Layout) -> Result<()> {
        if let Some(record) =
            store.read(&self.pin_key)?.filter(|record| decode::<Pin>(&self.pin_key, record).is_err())
        {
            store.swap(&self.pin_key, Some(&record), &encode(&Pin { layout: layout.description() }))?;
        }
        self.pin_layout(store, layout)
    }
}

//! Whether a server can lose an acknowledged write, and the report of [`inspect`](super::inspect).

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::traits::Store;
use crate::error::Result;
use crate::sys::fork::PerProcess;

/// The maximum number of entries in a [`ProcessCache`]. A full cache is cleared.
const MAX_CACHE_ENTRIES: usize = 1024;

/// The outcome of one check, in increasing severity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// Nothing to change.
    Ok,
    /// Generators work, with a risk or a limit that the detail names.
    Warning,
    /// Generators fail.
    Failed,
}

/// The result of one check of a store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// `connection`, `tls`, `rights`, `durability`, `server_version` or `replicas`.
    pub name: &'static str,
    /// The outcome.
    pub status: Status,
    /// What was found and, unless it is `Ok`, what to do. It holds no credential.
    pub detail: String,
}

/// A status and its detail.
pub(super) type Verdict = (Status, String);

/// A connection that has not been checked for durability yet. No method changes stored data.
pub(super) trait Backend: Store {
    /// Returns the server's product name and release.
    fn read_version(&mut self) -> Result<String>;

    /// Returns `StoreUnsafe` if the server's release can lose an acknowledged write.
    fn check_version(&mut self) -> Result<()> {
        Ok(())
    }

    /// Returns `StoreUnsafe` if the server's settings can lose an acknowledged write.
    fn check_settings(&mut self) -> Result<()> {
        Ok(())
    }

    /// Runs the checks that otherwise run at the first use of each table.
    fn check_tables(&mut self) -> Result<()> {
        Ok(())
    }

    fn check_rights(&mut self) -> Result<Verdict>;

    fn check_replicas(&mut self) -> Result<Verdict> {
        Ok((Status::Ok, "a write is acknowledged once a quorum has it".into()))
    }

    /// Returns whether the server offered TLS, for a URL that only prefers it.
    fn is_encrypted(&self) -> bool {
        false
    }
}

/// A bounded map that each process has for itself, so that a forked child inherits no held lock.
pub(super) struct ProcessCache<T>(PerProcess<Mutex<HashMap<String, T>>>);

impl<T: Clone> ProcessCache<T> {
    pub const fn new() -> Self {
        Self(PerProcess::new())
    }

    pub fn get(&self, key: &str) -> Option<T> {
        self.lock().get(key).cloned()
    }

    pub fn insert(&self, key: String, value: T) {
        let mut entries = self.lock();
        if entries.len() >= MAX_CACHE_ENTRIES {
            entries.clear();
        }
        entries.insert(key, value);
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, T>> {
        self.0.get().lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs `check` unless it has passed for `key` in this process. A failure is not cached, so a
/// corrected server needs no restart of its clients.
pub(super) fn check_once(key: String, check: impl FnOnce() -> Result<()>) -> Result<()> {
    static PASSED: ProcessCache<()> = ProcessCache::new();
    if PASSED.get(&key).is_none() {
        check()?;
        PASSED.insert(key, ());
    }
    Ok(())
}

/// Parses the leading `MAJOR.MINOR.PATCH` of `text`.
pub(super) fn parse_version(text: &str) -> Option<[u32; 3]> {
    let mut numbers = text.trim().split(|c: char| !c.is_ascii_digit()).map(|number| number.parse().ok());
    Some([numbers.next()??, numbers.next()??, numbers.next()??])
}

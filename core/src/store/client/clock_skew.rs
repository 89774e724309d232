//! The check of this host's clock against a store's.

use crate::error::{Result, error};
use crate::runtime::Runtime;
use crate::store::Store;
use crate::time::UnixMs;

/// How far a host's clock may be ahead of a store's.
pub(crate) const MAX_SKEW_MS: i64 = 60_000;

pub(crate) struct Clocks {
    pub(crate) host: UnixMs,
    pub(crate) store: UnixMs,
    /// When the machine booted, according to `host`.
    pub(crate) boot_time: UnixMs,
}

impl Clocks {
    pub(crate) fn read(runtime: &(dyn Runtime + 'static), store: &mut dyn Store) -> Result<Self> {
        // The host's clock first, so that a slow reply cannot make it appear ahead.
        let boot_time = runtime.read_boot_time();
        Ok(Self { host: boot_time.now, boot_time: boot_time.latest, store: UnixMs(store.now_ms()?) })
    }

    /// One wrong reading must not use up a worker, or a date, for a year.
    pub(crate) fn check_skew(&self) -> Result<()> {
        let (Self { host, store, .. }, skew_ms) = (self, self.host - self.store);
        if skew_ms <= MAX_SKEW_MS {
            return Ok(());
        }
        Err(error!(
            ClockSkew,
            "clock skew of {skew_ms} ms exceeds {MAX_SKEW_MS} ms (host={host}, store={store}); synchronize both clocks"
        ))
    }
}

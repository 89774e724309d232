//! A static worker's standby reservation, which lets a call go on without waiting for the disk.
//!
//! The record's ceiling is ten seconds ahead, which covers a power loss. Within one boot the holder promises
//! more: its ceiling stays below the record's active ceiling or `EXTENSION_MS` past its clock, and before each
//! extension it reads the record. So a successor in the same boot revokes the record, and starts at that bound.

use serde::{Deserialize, Serialize};

use crate::layout::Layout;
use crate::time::{MonotonicNs, Tick, UnixMs};

/// How far ahead of the clock one extension puts the ceiling.
const EXTENSION_MS: i64 = 20;

/// The ceiling of an extension at `now`.
pub(super) fn get_extension_target(layout: &Layout, now: UnixMs) -> Tick {
    layout.tick_at(now + EXTENSION_MS) + 1
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Standby {
    /// A hash of the boot ID.
    #[serde(rename = "boot")]
    pub(super) boot_hash: u64,
    #[serde(rename = "active_ceiling_ms")]
    pub(super) active_ceiling: UnixMs,
    /// With the monotonic clock, this gives the clock that extensions follow.
    #[serde(rename = "boot_time_ms")]
    pub(super) boot_time: UnixMs,
    /// At least the previous record's `boot_time`, which extensions followed until this record replaced it.
    #[serde(rename = "max_boot_time_ms")]
    pub(super) max_boot_time: UnixMs,
}

impl Standby {
    /// No extension that began before `monotonic` has put the ceiling above this.
    pub(super) fn get_bound(&self, layout: &Layout, monotonic: MonotonicNs) -> UnixMs {
        self.active_ceiling
            .max(layout.start_of(get_extension_target(layout, monotonic.to_wall(self.max_boot_time))))
    }

    /// A promise that holds wherever either does.
    pub(super) fn merge(self, other: Self) -> Self {
        let (active_ceiling, max_boot_time) =
            (self.active_ceiling.max(other.active_ceiling), self.max_boot_time.max(other.max_boot_time));
        Self { active_ceiling, max_boot_time, ..self }
    }
}

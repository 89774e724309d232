//! Everything that is particular to an operating system or a CPU, and all of the crate's `unsafe`.

pub(crate) mod append_only_list;
pub(crate) mod clock;
#[cfg_attr(unix, path = "files_unix.rs")]
#[cfg_attr(windows, path = "files_windows.rs")]
pub(crate) mod files;
pub(crate) mod fill;
pub(crate) mod fork;
pub(crate) mod futex;
pub(crate) mod hex;
pub(crate) mod identity;
pub(crate) mod mmap;
pub(crate) mod random;
pub(crate) mod range_lock;
pub(crate) mod replace;
pub(crate) mod slot_cell;
pub(crate) mod thread;

// The lock-free structures import these from here, so that the loom models can substitute their own.
use std::sync::atomic::{AtomicPtr, AtomicU64, fence};

//! Records that change by compare-and-swap, and counters, on every supported server.
//!
//! Leases, sequences and order numbers are written once, above [`Store`]. This module is public
//! for the behaviour suite and is not a stable interface.

// Each backend uses a subset of the shared code.
#![cfg_attr(not(feature = "all-stores"), allow(dead_code, unused_imports))]

mod audit;
mod backends;
pub(crate) mod client;
mod contention;
mod counter;
mod inspect;
mod key;
pub(crate) mod record;
mod traits;
#[cfg(feature = "tls")]
mod transport;
mod url;

pub use audit::{Finding, Status};
pub use backends::connect;
pub use counter::CountersAsRecords;
pub use inspect::inspect;
pub use key::Key;
pub(crate) use key::digest;
pub use traits::{Counter, CounterStore, Increment, Record, RecordStore, Segment, Store};
pub use url::{MAX_TICKET_SERVERS, Scheme, StoreUrl, TlsMode};

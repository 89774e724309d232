//! Unique, time-ordered 64-bit IDs that never repeat.
//!
//! One invariant keeps them unique: an ID is issued only from a range that a store has already recorded as
//! allocated. So no fork, clock step, pause or lost reply can issue one twice; where the invariant cannot
//! be kept, the call fails with an [`Error`].
//!
//! ```
//! # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/doctest.rs"));
//! let ids = rimeid::Snowflake::builder().worker(7).build()?;
//! println!("{}", ids.next()?);
//! # Ok::<(), rimeid::Error>(())
//! ```
//!
//! | For | Use |
//! |---|---|
//! | Time-ordered 64-bit IDs | [`next_id`] or [`Snowflake`]; [`Layout`] to decode them |
//! | The same in a nanosecond or two | [`Pool`] |
//! | Small, dense numbers | [`Sequence`] |
//! | Readable, dated numbers | [`OrderNumbers`] |
//! | No configuration at all | [`uuid7`], [`uuid4`], [`object_id()`] |
//!
//! The file store is built in. Each server has a cargo feature: `zookeeper`, `redis`, `mysql`, `postgres`,
//! `etcd` and `consul`, or `all-stores`.
#![cfg_attr(
    not(feature = "binding"),
    allow(dead_code, unused_imports, reason = "only bindings use some items")
)]

#[cfg(feature = "binding")]
mod admin;
#[cfg(feature = "binding")]
pub mod binding;
#[cfg(feature = "binding")]
mod check;
mod counter;
mod default;
mod error;
mod generator;
mod id_source;
mod layout;
mod logging;
mod object_id;
mod options;
mod pool;
mod runtime;
#[cfg(test)]
mod sim;
mod snowflake;
mod stats;
mod store;
mod sync;
mod sys;
mod text;
mod time;
mod uuids;

pub use counter::{OrderNumbers, Sequence, Sequences};
pub use default::{configure, default, get_stats, next_id, try_next_id};
pub use error::{Error, ErrorKind, Result};
pub use id_source::MAX_BATCH;
pub use jiff;
pub use layout::{Layout, Parts};
pub use object_id::{ObjectId, object_id};
pub use options::{Builder, OptionValue, Options};
pub use pool::Pool;
pub use snowflake::Snowflake;
pub use stats::{Stat, Stats};
pub use text::{from_text, parse_id, parse_time, to_text};
pub use uuid::{self, Uuid};
pub use uuids::{uuid4, uuid7};

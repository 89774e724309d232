//! What rimeid's own bindings, command and test suites need from the core.
//!
//! **This module is unstable:** any release may change it.

pub use crate::counter::{CachedSequences, OrderNumberBatches};
pub use crate::default::{next_id_fast, next_id_ready};
pub use crate::error::{catch_panic, is_from_environment};
pub use crate::generator::Generator;
pub use crate::id_source::{Block, IdSource, Wait, check_batch};
pub use crate::options::environment::with_environment;
pub use crate::options::{OPTIONS, OptionInfo, Scope};
pub use crate::pool::{Cursor, PoolCursors, PoolSource};
pub use crate::snowflake::get_host_identity;
pub use crate::sys::append_only_list::AppendOnlyList;
pub use crate::text::to_text_bytes;
pub use crate::uuids::uuid_text;
use crate::{Layout, OrderNumbers, Sequences};

/// Drops every number that this process has buffered in a sequence, in order numbers or in a pool, and closes its
/// idle connections. Call it before a memory snapshot is taken.
pub fn discard_buffers() {
    crate::counter::segment_buffer::discard_segments();
    crate::sys::fork::clear_words();
    crate::store::client::close_idle_connections();
}

/// The operations of the `rimeid` command.
pub mod admin {
    pub use crate::admin::*;
    pub use crate::check::{Report, check};
    pub use crate::store::{Finding, Status};
}

/// The store interface, for the behaviour suite and the fuzz targets.
pub mod store {
    pub use crate::store::*;
}

/// The warning queue. A binding must not call its language from a thread of the core, so it calls
/// `enable_queue` once, and then `drain` on the caller's thread whenever a call leaves the fast path.
pub mod warnings {
    pub use log::Level;

    pub use crate::logging::{drain, enable_queue, is_pending};
}

/// An object of the core that a host language refers to by a handle.
#[derive(Clone)]
#[allow(missing_docs, reason = "each variant is named for its type")]
pub enum NativeObject {
    Generator(Generator),
    /// Whichever generator is the default at the time of a call.
    Default,
    OrderNumbers(OrderNumbers),
    Sequences(Sequences),
    Layout(Layout),
}

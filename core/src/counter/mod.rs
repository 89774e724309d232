//! Generators that count in a store: sequences and order numbers.

mod date_pattern;
mod order_numbers;
pub(crate) mod registry;
pub(crate) mod segment_buffer;
pub(crate) mod sequence;

pub use order_numbers::{OrderNumberBatches, OrderNumbers};
pub use sequence::{CachedSequences, Sequence, Sequences};

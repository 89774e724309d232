//! One type for all generators of numbers.

use crate::counter::Sequence;
use crate::error::error;
use crate::id_source::{Block, IdSource, Wait, conversions, id_methods};
use crate::pool::{Pool, PoolSource};
use crate::snowflake::Snowflake;
use crate::{Options, Result, Stats};

/// Any generator of numbers, for code that serves them all.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant is named for its type")]
pub enum Generator {
    Snowflake(Snowflake),
    Sequence(Sequence),
    Pool(Pool),
}

macro_rules! dispatch {
    ($this:ident.$method:ident($($argument:expr),*)) => {
        match $this {
            Generator::Snowflake(generator) => generator.$method($($argument),*),
            Generator::Sequence(generator) => generator.$method($($argument),*),
            Generator::Pool(generator) => generator.$method($($argument),*),
        }
    };
}

id_methods!(Generator);

impl IdSource for Generator {
    #[inline(always)]
    fn next_fast(&self) -> Option<i64> {
        dispatch!(self.next_fast())
    }

    #[inline(always)]
    fn next_ready(&self) -> Option<i64> {
        dispatch!(self.next_ready())
    }

    fn next_slow(&self, wait: Wait) -> Result<Option<i64>> {
        dispatch!(self.next_slow(wait))
    }

    #[inline]
    fn reserve(&self, max_count: usize, wait: Wait) -> Result<Option<Block>> {
        dispatch!(self.reserve(max_count, wait))
    }
}

impl Generator {
    /// The upper bound of this generator's IDs.
    pub fn max_id(&self) -> i64 {
        dispatch!(self.max_id())
    }

    /// The generator's state.
    pub fn stats(&self) -> Stats {
        dispatch!(self.stats())
    }

    /// This generator, or its source if it is a pool.
    pub fn get_source(&self) -> Self {
        match self {
            Self::Pool(pool) => match pool.source() {
                PoolSource::Snowflake(snowflake) => snowflake.clone().into(),
                PoolSource::Sequence(sequence) => sequence.clone().into(),
            },
            other => other.clone(),
        }
    }

    /// Makes a pool of this generator.
    ///
    /// # Errors
    /// `InvalidOption` for a bad option, or if this generator is a pool.
    pub fn create_pool(&self, options: &Options) -> Result<Pool> {
        match self {
            Self::Snowflake(snowflake) => Pool::new(snowflake, options),
            Self::Sequence(sequence) => Pool::new(sequence, options),
            Self::Pool(_) => Err(error!(InvalidOption, "a pool's source must be a Snowflake or a Sequence")),
        }
    }
}

conversions!(Generator: Snowflake, Sequence, Pool);

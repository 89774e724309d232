//! What every generator of numbers offers.

use crate::Result;
use crate::error::error;
use crate::sys::fill::fill_arithmetic;

/// The maximum number of IDs that one call returns as a list. A buffer given to `fill` may be of any size.
pub const MAX_BATCH: usize = 100_000_000;

/// Checks a count of IDs against [`MAX_BATCH`].
///
/// # Errors
/// `InvalidOption` if it is negative or too large.
pub fn check_batch(count: i128) -> Result<usize> {
    usize::try_from(count).ok().filter(|count| *count <= MAX_BATCH).ok_or_else(|| {
        error!(
            InvalidOption,
            "count={count} is not valid: expected 0 to {MAX_BATCH}; take more in several calls"
        )
    })
}

/// Whether a call may wait for the next tick or for the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// It may.
    Yes,
    /// It returns nothing instead, after starting the store request that it needs.
    No,
}

/// Evenly spaced IDs that the caller may issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// The lowest ID.
    pub first: i64,
    /// The distance from each ID to the next.
    pub step: i64,
    /// The number of IDs.
    pub count: usize,
}

impl Block {
    pub(crate) fn single(id: i64) -> Self {
        Self { first: id, step: 1, count: 1 }
    }

    /// Splits off up to `max_count` IDs from the front.
    #[inline]
    pub fn split(&mut self, max_count: usize) -> Self {
        let front = Self { count: max_count.min(self.count), ..*self };
        (self.first, self.count) = (front.end(), self.count - front.count);
        front
    }

    /// The value after the last ID. It may wrap.
    #[inline]
    pub(crate) fn end(self) -> i64 {
        self.first.wrapping_add(self.step.wrapping_mul(self.count as i64))
    }
}

impl Iterator for Block {
    type Item = i64;

    #[inline]
    fn next(&mut self) -> Option<i64> {
        (self.count > 0).then(|| self.split(1).first)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count, Some(self.count))
    }
}

impl ExactSizeIterator for Block {}

/// The primitives from which a generator's public calls and the bindings' fast paths are built.
pub trait IdSource {
    /// The fast path alone: `None` means that `next` has more to do.
    fn next_fast(&self) -> Option<i64>;

    /// As `next_fast`, and also the first call of a tick, unless it has to wait, fail or warn. A service with a
    /// low call rate makes only such calls, with cold caches. It never panics.
    #[inline(always)]
    fn next_ready(&self) -> Option<i64> {
        self.next_fast()
    }

    /// One ID after `next_fast` has failed; `None` only with `Wait::No`.
    #[inline]
    fn next_slow(&self, wait: Wait) -> Result<Option<i64>> {
        Ok(self.reserve(1, wait)?.map(|block| block.first))
    }

    /// From one to `max_count` IDs; `None` only with `Wait::No`.
    fn reserve(&self, max_count: usize, wait: Wait) -> Result<Option<Block>>;
}

/// Fills `ids` from the front, and returns how many were written: all of them with `Wait::Yes`.
#[inline]
pub(crate) fn fill_ids(source: &impl IdSource, ids: &mut [i64], wait: Wait) -> Result<usize> {
    let mut filled_count = 0;
    while filled_count < ids.len() {
        let Some(block) = source.reserve(ids.len() - filled_count, wait)? else { break };
        fill_arithmetic(&mut ids[filled_count..][..block.count], block.first, block.step);
        filled_count += block.count;
    }
    Ok(filled_count)
}

/// Adds the public calls to an [`IdSource`]. They are inherent methods, so that users import no trait.
macro_rules! id_methods {
    ($generator:ty) => {
        impl $generator {
            /// The next ID.
            ///
            /// # Errors
            /// Whenever an ID cannot be guaranteed to be unique: see [`ErrorKind`](crate::ErrorKind).
            #[inline(always)]
            pub fn next(&self) -> $crate::Result<i64> {
                match self.next_fast() {
                    Some(id) => Ok(id),
                    None => self.next_waiting(),
                }
            }

            #[cold]
            #[inline(never)]
            fn next_waiting(&self) -> $crate::Result<i64> {
                Ok(self.next_slow(Wait::Yes)?.expect("a call that may wait gets an ID"))
            }

            /// The next ID, or `None` if the call would have to wait.
            ///
            /// # Errors
            /// As [`next`](Self::next).
            #[inline]
            pub fn try_next(&self) -> $crate::Result<Option<i64>> {
                match self.next_fast() {
                    Some(id) => Ok(Some(id)),
                    None => self.next_slow(Wait::No),
                }
            }

            /// Fills `ids` with IDs in increasing order.
            ///
            /// # Errors
            /// As [`next`](Self::next). The buffer may then be partly written.
            #[inline]
            pub fn fill(&self, ids: &mut [i64]) -> $crate::Result<()> {
                $crate::id_source::fill_ids(self, ids, Wait::Yes).map(drop)
            }

            /// Fills as much of `ids` as needs no waiting, and returns the number of IDs written.
            ///
            /// # Errors
            /// As [`next`](Self::next).
            #[inline]
            pub fn try_fill(&self, ids: &mut [i64]) -> $crate::Result<usize> {
                $crate::id_source::fill_ids(self, ids, Wait::No)
            }

            /// `count` IDs in increasing order.
            ///
            /// # Errors
            /// As [`next`](Self::next), and `InvalidOption` above [`MAX_BATCH`](crate::MAX_BATCH).
            pub fn next_many(&self, count: usize) -> $crate::Result<Vec<i64>> {
                let mut ids = Vec::new();
                ids.try_reserve_exact($crate::id_source::check_batch(count as i128)?).map_err(|_| {
                    $crate::error::error!(Internal, "no memory for {count} IDs: take fewer at a time")
                })?;
                ids.resize(count, 0);
                self.fill(&mut ids).map(|()| ids)
            }
        }
    };
}
pub(crate) use id_methods;

/// Gives a generator a `Debug` that shows its stats, since its options may hold a password.
macro_rules! debug_as_stats {
    ($generator:ident) => {
        impl std::fmt::Debug for $generator {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{} {}", stringify!($generator), self.stats().to_json())
            }
        }
    };
}
pub(crate) use debug_as_stats;

/// Converts each generator, owned or borrowed, to the variant of `$enum` that has its name.
macro_rules! conversions {
    ($enum:ident: $($generator:ident),+) => {$(
        impl From<$generator> for $enum {
            fn from(generator: $generator) -> Self {
                Self::$generator(generator)
            }
        }

        impl From<&$generator> for $enum {
            fn from(generator: &$generator) -> Self {
                Self::$generator(generator.clone())
            }
        }
    )+};
}
pub(crate) use conversions;

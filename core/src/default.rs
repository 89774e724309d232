//! The default generator.

use once_cell::race::OnceBox;

use crate::id_source::IdSource;
use crate::options::Scope;
use crate::options::values::Values;
use crate::snowflake::config::Config;
use crate::snowflake::engine::get_failed_stats;
use crate::snowflake::term::CurrentTerm;
use crate::sys::slot_cell::{Pinned, SlotCell, SlotPool};
use crate::{Options, Result, Snowflake, Stats};

#[derive(Default)]
struct Setting {
    options: Options,
    /// What `options` and the environment came to when they were given.
    config: Option<Config>,
    /// The racing kind of cell, because a fork could inherit a lock.
    generator: OnceBox<Snowflake>,
}

/// A setting, and for the fast path its generator's term.
type PinnedSetting = Pinned<CurrentTerm, Setting>;

static DEFAULT: SlotCell<CurrentTerm, Setting> = SlotCell::new();

fn create_setting(setting: Setting) -> PinnedSetting {
    static POOL: SlotPool<CurrentTerm, Setting> = SlotPool::new();
    POOL.acquire(
        |_| true,
        CurrentTerm::new,
        |term, _| {
            term.clear();
            setting
        },
    )
}

/// Sets the options of the default generator, in place of any set before. They are checked now, and the
/// worker is acquired at the first use.
///
/// # Errors
/// `InvalidOption`; the default generator is then unchanged.
pub fn configure(options: &Options) -> Result<()> {
    let config = Some(Config::read(&Values::new(options, Scope::Snowflake)?)?);
    loop {
        let old = DEFAULT.pin();
        if old.as_ref().is_some_and(|old| old.value().config == config) {
            return Ok(());
        }
        let new = create_setting(Setting {
            options: options.clone(),
            config: config.clone(),
            generator: OnceBox::new(),
        });
        if DEFAULT.replace(old.as_ref(), Some(new)) {
            old.as_ref().and_then(|old| old.value().generator.get()).inspect(|generator| generator.retire());
            return Ok(());
        }
    }
}

fn with_generator<T>(call: impl FnOnce(&Snowflake) -> Result<T>) -> Result<T> {
    let setting = loop {
        match DEFAULT.pin() {
            Some(setting) => break setting,
            None => DEFAULT.replace(None, Some(create_setting(Setting::default()))),
        };
    };
    let Setting { options, generator, .. } = setting.value();
    let generator = generator.get_or_try_init(|| Snowflake::unconnected(options).map(Box::new))?;
    call(generator).inspect(|_| setting.stable().follow(generator.term()))
}

/// The default generator: made from [`configure`]'s options and the environment.
///
/// # Errors
/// As [`Snowflake::new`].
pub fn default() -> Result<Snowflake> {
    with_generator(|generator| generator.create_sibling().connected())
}

/// The [`default`] generator's stats, for a health check. It never waits and never fails: a bad option or an
/// unreachable store shows in `healthy` and `last_error`. If the generator has no worker yet, it starts acquiring
/// one, and `healthy` is false until it has.
pub fn get_stats() -> Stats {
    with_generator(|generator| Ok(generator.stats())).unwrap_or_else(get_failed_stats)
}

/// The next ID of the [`default`] generator.
///
/// ```
/// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/doctest.rs"));
/// let mut options = rimeid::Options::new();
/// options.set("worker", 7)?;
/// rimeid::configure(&options)?; // or run with RIMEID_WORKER=7
/// assert!(rimeid::next_id()? < rimeid::next_id()?);
/// # Ok::<(), rimeid::Error>(())
/// ```
///
/// # Errors
/// As [`Snowflake::new`] and [`Snowflake::next`].
#[inline(always)]
pub fn next_id() -> Result<i64> {
    #[cold]
    fn next_id_slow() -> Result<i64> {
        with_generator(Snowflake::next)
    }
    next_id_fast().map_or_else(next_id_slow, Ok)
}

/// [`Snowflake::try_next`] of the default generator.
///
/// # Errors
/// As [`next_id`].
pub fn try_next_id() -> Result<Option<i64>> {
    next_id_fast().map_or_else(|| with_generator(Snowflake::try_next), |id| Ok(Some(id)))
}

/// [`IdSource::next_fast`] of the default generator.
#[inline(always)]
pub fn next_id_fast() -> Option<i64> {
    DEFAULT.read_optimistic(CurrentTerm::next)
}

/// [`IdSource::next_ready`] of the default generator.
#[inline(always)]
pub fn next_id_ready() -> Option<i64> {
    #[cold]
    #[inline(never)]
    fn open_tick() -> Option<i64> {
        let setting = DEFAULT.pin()?;
        let generator = setting.value().generator.get()?;
        setting.stable().follow(generator.term());
        generator.next_ready()
    }
    next_id_fast().or_else(open_tick)
}

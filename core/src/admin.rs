//! What the `rimeid` command does to workers and sequences. Each call takes its generator's options.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::counter::registry::COUNTERS;
use crate::counter::sequence::{SequenceConfig, unknown_sequence_error};
use crate::error::{error, quoted};
use crate::options::Scope;
use crate::options::values::{Values, parse_counter_name};
use crate::snowflake::config::{Config, parse_range};
pub use crate::snowflake::lease::maintenance::WorkerInfo;
use crate::snowflake::lease::{LeaseManager, maintenance};
use crate::snowflake::registry::get_engine;
use crate::store::Counter;
use crate::store::client::Services;
use crate::{Layout, Options, Result, Sequence};

fn read_config(options: &Options) -> Result<Config> {
    Config::read(&Values::new(options, Scope::Snowflake)?)
}

fn get_lease_manager(options: &Options) -> Result<Arc<LeaseManager>> {
    let config = read_config(options)?;
    config.require_worker()?;
    Ok(Arc::clone(get_engine(config)?.lease()))
}

/// The layout that a Snowflake would have, by these options and the environment.
///
/// # Errors
/// `InvalidOption`.
pub fn layout(options: &Options) -> Result<Layout> {
    Values::new(options, Scope::Snowflake)?.parse("layout", Layout::parse)
}

/// The namespace's workers, from the coordinator or else the state directory.
///
/// # Errors
/// `InvalidOption` or `StoreUnavailable`.
pub fn workers(options: &Options) -> Result<Vec<WorkerInfo>> {
    maintenance::list_workers(get_engine(read_config(options)?)?.lease())
}

/// Releases this host's workers in the namespace, whatever options acquired them, and returns the first of each.
///
/// # Errors
/// `InvalidOption` or `StoreUnavailable`.
pub fn release(options: &Options) -> Result<Vec<u64>> {
    maintenance::release_host(get_engine(read_config(options)?)?.lease())
}

/// Keeps every host from leasing the workers `LOW-HIGH`, and returns those of them that are leased now. Each holder
/// moves to another worker at its next renewal, and at the latest at its `ceiling_ms`.
///
/// # Errors
/// `InvalidOption`, `StoreUnavailable` or `StoreUnsafe`.
pub fn reserve_workers(range: &str, options: &Options) -> Result<Vec<WorkerInfo>> {
    let (manager, workers) = read_worker_range(range, options)?;
    maintenance::reserve_workers(&manager, workers)
}

/// Lets hosts lease the workers `LOW-HIGH` again.
///
/// # Errors
/// As [`reserve_workers`].
pub fn unreserve_workers(range: &str, options: &Options) -> Result<()> {
    let (manager, workers) = read_worker_range(range, options)?;
    maintenance::unreserve_workers(&manager, workers)
}

fn read_worker_range(range: &str, options: &Options) -> Result<(Arc<LeaseManager>, RangeInclusive<u64>)> {
    let config = read_config(options)?;
    let workers = parse_range(range, config.layout.max_worker().min(u16::MAX.into()))
        .map_err(|reason| error!(InvalidOption, "the range {} is not valid: {reason}", quoted(range)))?;
    Ok((Arc::clone(get_engine(config)?.lease()), workers))
}

/// Lets a static worker start again from the clock, if it has IDs too far in the future or a damaged record.
/// Those future IDs can be made again when the clock reaches them.
///
/// # Errors
/// `InvalidOption` if the worker is leased, `WorkerRequired` or `StoreUnavailable`.
pub fn reset(options: &Options) -> Result<()> {
    maintenance::reset_worker(&get_lease_manager(options)?)
}

fn read_sequence_config(name: &str, options: &Options) -> Result<(String, SequenceConfig)> {
    Ok((parse_counter_name(name)?, SequenceConfig::read(options, Services::from_os())?))
}

/// Creates a sequence at `start`, or 1, and tells whether it was missing.
///
/// # Errors
/// `InvalidOption`, `StoreUnavailable` or `StoreUnsafe`.
pub fn create_sequence(name: &str, options: &Options) -> Result<bool> {
    let (name, config) = read_sequence_config(name, options)?;
    let (start, step) = (config.start.unwrap_or(1), config.first_step());
    config.client.execute_with_timeout(move |store| store.create_counter(&name, start, step))
}

/// Every sequence of the store, ordered by name.
///
/// # Errors
/// `InvalidOption`, `StoreUnavailable` or `StoreUnsafe`.
pub fn list_sequences(options: &Options) -> Result<Vec<(String, Counter)>> {
    let client = SequenceConfig::read(options, Services::from_os())?.client;
    let mut sequences = client.execute_with_timeout(|store| store.list_counters())?;
    sequences.sort_by(|(first, _), (second, _)| first.cmp(second));
    Ok(sequences)
}

/// A sequence's counter.
///
/// # Errors
/// As [`Sequence::new`].
pub fn show_sequence(name: &str, options: &Options) -> Result<Counter> {
    let (name, config) = read_sequence_config(name, options)?;
    config
        .client
        .execute_with_timeout(move |store| store.counter(&name)?.ok_or_else(|| unknown_sequence_error(&name)))
}

/// Makes a sequence's next number at least `to`. It never lowers one.
///
/// # Errors
/// As [`Sequence::new`].
pub fn raise_sequence(name: &str, to: i64, options: &Options) -> Result<Counter> {
    let (name, config) = read_sequence_config(name, options)?;
    config.client.execute_with_timeout(move |store| {
        store.raise_counter(&name, to)?;
        store.counter(&name)?.ok_or_else(|| unknown_sequence_error(&name))
    })
}

/// A sequence that fetches only what is asked for, so that a short-lived process skips no numbers.
///
/// # Errors
/// As [`Sequence::new`].
pub fn exact_sequence(name: &str, options: &Options) -> Result<Sequence> {
    Sequence::open(name, SequenceConfig::read(options, Services::from_os())?, false, &COUNTERS)
}

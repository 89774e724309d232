//! A Snowflake's options, checked.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::error;
use crate::logging::RateLimitedLogger;
use crate::options::values::{self, Values};
use crate::store::StoreUrl;
use crate::sys::{files, identity};
use crate::text::parse_id;
use crate::time::{Tick, UnixMs, to_millis};
use crate::{Layout, Result};

const DAY: Duration = Duration::from_hours(24);
const DATACENTER_SIZE: u64 = 32;
const MAX_WIDTH: u64 = 1024;

/// How far ahead of the clock a static worker's record puts its ceiling. It is renewed halfway.
pub(crate) const STANDBY_MS: i64 = 10_000;
/// How far ahead of the clock an active static worker puts the ceiling in its host file.
pub(crate) const RESERVATION_MS: i64 = 1000;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum WorkerSource {
    Static,
    Leased { coordinator: Box<StoreUrl>, lease_ms: i64 },
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Config {
    pub(crate) layout: Layout,
    pub(crate) namespace: String,
    pub(crate) source: WorkerSource,
    /// The `worker` option.
    pub(crate) fixed_worker: Option<u64>,
    /// The workers that a term may use.
    pub(crate) workers: RangeInclusive<u64>,
    pub(crate) width: u64,
    pub(crate) above: Option<i64>,
    pub(crate) max_rollback_ms: i64,
    pub(crate) timeout: Duration,
    pub(crate) fallback: bool,
    state_dir: Option<PathBuf>,
    runtime_dir: Option<PathBuf>,
}

impl Config {
    pub(crate) fn read(values: &Values) -> Result<Self> {
        let layout = values.parse("layout", Layout::parse)?;
        let coordinator = values.optional("coordinator", |name| values.parse(name, StoreUrl::parse))?;
        let fallback = values.parse("fallback", |text| parse_fallback(text, &layout))?;
        let datacenter = values
            .optional("datacenter", |name| values.parse(name, |text| parse_datacenter(text, &layout)))?;
        // `worker` and `worker_range` count from `base`.
        let (base, max_worker) = datacenter.map_or((0, layout.max_worker()), |datacenter| {
            (datacenter * DATACENTER_SIZE, DATACENTER_SIZE - 1)
        });
        let width = values.number("width", 1..=MAX_WIDTH.min(max_worker + 1) as i64)? as u64;
        let worker = values
            .optional("worker", |name| values.number(name, 0..=max_worker as i64))?
            .map(|worker| worker as u64);
        let range = values
            .optional("worker_range", |name| values.parse(name, |text| parse_range(text, max_worker)))?;

        // The highest worker is kept for fallback IDs, which any host of a fleet may turn on.
        let excludes_highest = layout.max_worker() > 0
            && base + max_worker == layout.max_worker()
            && (fallback || coordinator.is_some());
        let highest = max_worker - u64::from(excludes_highest);
        let kept = if excludes_highest { " (the highest worker is kept for fallback IDs)" } else { "" };
        let allowed = match range.filter(|_| coordinator.is_some()) {
            Some(range) => *range.start()..=highest.min(*range.end()),
            None => 0..=highest,
        };
        let workers = worker.map_or(allowed.clone(), |worker| worker..=worker + width - 1);
        if workers.start() < allowed.start()
            || workers.end() > allowed.end()
            || workers.start() + width - 1 > *workers.end()
        {
            let name =
                ["worker", "worker_range"].into_iter().find(|name| values.is_given(name)).unwrap_or("width");
            let (low, high) = allowed.into_inner();
            let what = if width > 1 { format!("width={width}") } else { "it".to_owned() };
            return Err(values.invalid(name, format!("{what} must fit in workers {low} to {high}{kept}")));
        }

        let lease_ms = to_millis(values.duration("lease", Duration::from_secs(1)..=7 * DAY)?);
        Ok(Self {
            namespace: values.parse("namespace", values::parse_name)?,
            above: values.optional("above", |name| values.parse(name, |text| parse_above(text, &layout)))?,
            max_rollback_ms: to_millis(values.duration("max_rollback", Duration::ZERO..=DAY)?),
            timeout: values.timeout()?,
            state_dir: values.directory("state_dir")?,
            runtime_dir: values.directory("runtime_dir")?,
            layout,
            fixed_worker: worker.map(|worker| base + worker),
            source: coordinator.map_or(WorkerSource::Static, |url| WorkerSource::Leased {
                coordinator: url.into(),
                lease_ms,
            }),
            workers: base + workers.start()..=base + workers.end(),
            width,
            fallback,
        })
    }

    pub(crate) fn require_worker(&self) -> Result<()> {
        if self.fixed_worker.is_some() || self.is_leased() {
            return Ok(());
        }
        Err(error!(
            WorkerRequired,
            "no worker ID is set, and a guessed one would repeat IDs: set worker (RIMEID_WORKER) to a number from 0 \
             to {} that no other host uses, or coordinator (RIMEID_COORDINATOR) to a URL such as zk://host:2181 \
             to lease one",
            self.layout.max_worker()
        ))
    }

    #[inline]
    pub(crate) fn is_leased(&self) -> bool {
        self.get_coordinator().is_some()
    }

    #[inline]
    pub(crate) fn get_coordinator(&self) -> Option<&StoreUrl> {
        match &self.source {
            WorkerSource::Static => None,
            WorkerSource::Leased { coordinator, .. } => Some(coordinator),
        }
    }

    /// How far ahead of the clock a renewal puts the ceiling.
    #[inline]
    pub(crate) fn reservation_ms(&self) -> i64 {
        match self.source {
            WorkerSource::Static => RESERVATION_MS,
            WorkerSource::Leased { lease_ms, .. } => lease_ms,
        }
    }

    #[inline]
    pub(crate) fn renewal_interval_ms(&self) -> i64 {
        if self.is_leased() { self.reservation_ms() / 10 } else { RESERVATION_MS / 2 }
    }

    /// Whether a static worker's call at `now` is so long after the last ID that no more are expected soon.
    #[inline]
    pub(crate) fn is_idle(&self, now: UnixMs, latest_clock: UnixMs) -> bool {
        now - latest_clock >= RESERVATION_MS / 2 && !self.is_leased()
    }

    /// The error for IDs that would not be greater than `above` before the end of `above_tick`.
    pub(crate) fn above_error(&self, above: i64, above_tick: Tick) -> crate::Error {
        let (layout, end) = (&self.layout, self.layout.start_of(above_tick + 1));
        error!(
            InvalidOption,
            "above={above} is not valid: in the layout {layout}, new IDs would not be greater until {end}; use the \
             layout that made it"
        )
    }

    /// How long a released worker is waited for, since the releaser's clock may be slightly ahead. A call has
    /// time for a few such waits.
    pub(crate) fn get_handover_ms(&self) -> i64 {
        (to_millis(self.timeout) / 4).min(100) + self.layout.tick_ms()
    }

    pub(crate) fn get_runtime_directory(&self) -> PathBuf {
        self.runtime_dir.clone().unwrap_or_else(files::default_runtime_dir)
    }

    /// Where the workers' records are: with the coordinator, or else in the state directory.
    pub(crate) fn get_record_store(&self) -> Result<StoreUrl> {
        match (self.get_coordinator(), &self.state_dir) {
            (Some(url), _) => Ok(url.clone()),
            (None, Some(dir)) => Ok(StoreUrl::file(&dir.to_string_lossy())),
            (None, None) => Ok(StoreUrl::file(&default_state_dir()?.to_string_lossy())),
        }
    }
}

pub(crate) fn parse_range(text: &str, max_worker: u64) -> Result<RangeInclusive<u64>, String> {
    let (low, high) = text.split_once('-').unwrap_or((text, text));
    match (low.trim().parse(), high.trim().parse()) {
        (Ok(low), Ok(high)) if low <= high && high <= max_worker => Ok(low..=high),
        _ => Err(format!("expected LOW-HIGH, within 0-{max_worker}")),
    }
}

fn parse_datacenter(text: &str, layout: &Layout) -> Result<u64, String> {
    let max_datacenter = layout.max_worker() / DATACENTER_SIZE;
    if layout.max_worker() < DATACENTER_SIZE {
        return Err(format!("the worker field of the layout {layout} has no bits left for a datacenter"));
    }
    let datacenter = text.parse().ok().filter(|datacenter| *datacenter <= max_datacenter);
    datacenter.ok_or_else(|| format!("expected a whole number from 0 to {max_datacenter}"))
}

fn parse_above(text: &str, layout: &Layout) -> Result<i64, String> {
    match parse_id(text).map_err(|error| error.to_string())? {
        id if id < layout.max_id() as u64 => Ok(id as i64),
        _ => Err(format!("no ID of the layout {layout} is greater; use the layout that made it")),
    }
}

fn parse_fallback(text: &str, layout: &Layout) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "none" => Ok(false),
        "random" if layout.worker_bits() > 0 && layout.time_bits() + layout.sequence_bits() >= 50 => Ok(true),
        "random" => Err(format!(
            "the layout {layout} has too few bits for random IDs, which need a worker field and 50 bits beside it"
        )),
        _ => Err("expected none or random".into()),
    }
}

/// It waits for no disk write, since it runs on the caller's thread. The file store makes the directory durable.
fn default_state_dir() -> Result<PathBuf> {
    // Root can write in anyone's home, and would leave files there that its owner cannot replace.
    let is_usable = |dir: &Path| {
        dir.symlink_metadata().is_ok_and(|metadata| files::is_owned(&metadata)) && files::is_writable(dir)
    };
    let can_create = |dir: &PathBuf| {
        let existing = dir.ancestors().find_map(|path| Some((path, path.metadata().ok()?)));
        existing.is_some_and(|(path, metadata)| {
            let is_permitted = identity::user() != 0 || files::is_owned(&metadata);
            if path == dir {
                is_usable(dir)
            } else {
                is_permitted && metadata.is_dir() && files::is_writable(path)
            }
        })
    };
    if let Some(dir) = files::state_home().map(|home| home.join("rimeid")).filter(can_create) {
        return Ok(dir);
    }
    // In a shared directory it is created at once, or another user could create it first.
    let usable = |dir: &PathBuf| can_create(dir) && std::fs::create_dir_all(dir).is_ok() && is_usable(dir);
    let own = format!("rimeid-{}", identity::user());
    let Some(dir) = files::fallback_state_homes().into_iter().map(|home| home.join(&own)).find(usable) else {
        let message = "no state directory can be written: set state_dir (RIMEID_STATE_DIR) to one that survives a restart";
        return Err(error!(StoreUnavailable, "{message}").permanent());
    };
    static LOGGER: RateLimitedLogger = RateLimitedLogger::new();
    LOGGER.warn(|| {
        format!(
            "the user's state directory cannot be written, so {} is used; set state_dir (RIMEID_STATE_DIR) to a \
             directory that survives a restart",
            dir.display()
        )
    });
    Ok(dir)
}

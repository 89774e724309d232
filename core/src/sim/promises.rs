//! The promises, checked after every call against what the simulator knows to be true.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use super::callers::Program;
use super::directory::HostFile;
use super::faults::Fault;
use super::machine::CACHE_NS;
use super::network::StoreId;
use super::plan::{HostPlan, Kind, MAX_AGE_MS, Plan};
use super::scheduler::{MS, now_ns};
use super::world::{World, trace};
use crate::id_source::Block;
use crate::snowflake::config::{Config, STANDBY_MS};
use crate::snowflake::engine::Engine;
use crate::time::{Tick, UnixMs};
use crate::{Error, ErrorKind, Result};

/// What the steps of all threads, and a few round trips, may add to a call.
const SLACK_NS: i64 = 10 * MS;

#[derive(Debug)]
pub(super) enum Output {
    Ids(Block),
    /// From a block that was asked for at `filled_ns`, by a thread whose last was `after`.
    Pooled {
        id: i64,
        after: Option<i64>,
        filled_ns: i64,
    },
    Nothing,
}

/// The latest ID of those that must be in order.
#[derive(Clone, Copy)]
struct Watermark {
    id: i64,
    /// A time that the clock had reached when it was taken.
    clock_ms: i64,
    /// The term that a leased host had throughout that call.
    holder: Option<u64>,
}

#[derive(Default)]
pub(super) struct History {
    /// Each ID, with the process where only a process's own must differ.
    pub(super) issued: BTreeSet<(usize, i64)>,
    /// By host for Snowflakes, and by process for counters.
    watermarks: BTreeMap<usize, Watermark>,
    /// By process: when it first got an ID, and the start and end of its last call that timed out.
    served_ns: BTreeMap<usize, i64>,
    timed_out_ns: BTreeMap<usize, (i64, i64)>,
    pub(super) recovering: bool,
    pub(super) calls: u64,
    pub(super) errors: BTreeMap<&'static str, u64>,
    /// The first violation of each promise.
    pub(super) violations: BTreeMap<&'static str, String>,
}

macro_rules! promise {
    ($world:expr, $name:literal, $kept:expr, $($violation:tt)+) => {
        if !$kept {
            let violation = format!($($violation)+);
            trace!("BROKEN {}: {violation}", $name);
            $world.history.violations.entry($name).or_insert(violation);
        }
    };
}
pub(super) use promise;

/// What was true when a call began.
pub(super) struct Call {
    plan: Rc<Plan>,
    process: usize,
    host: usize,
    machine: usize,
    /// It asks for IDs, and does not open a counter or release a worker.
    takes: bool,
    began_ns: i64,
    began_ms: i64,
    watermark: Option<Watermark>,
    issued: usize,
    /// For a Snowflake; with the holder and ceiling of the host's file, if that was not fenced.
    engine: Option<Arc<Engine>>,
    term: Option<(u64, Tick)>,
}

/// The holder, ceiling and first unused tick of the host's file, unless it is fenced or missing.
fn get_term(world: &World, host: usize, engine: &Engine) -> Option<(u64, Tick, Tick)> {
    let HostPlan { machine, runtime_directory, .. } = world.plan.hosts[host];
    let path = [runtime_directory, engine.lease().files().file_name()].concat();
    let file = world.machines[machine].volume.files.lock().get(&path).cloned();
    let state = file.filter(|file| !file.state.is_fenced() && !file.state.is_copy(file.id))?.state;
    Some((state.header().holder, state.get_ceiling(), state.get_unused_tick(&engine.context().positions)))
}

/// Whether a wide lease took the only gap that there was, and left two that are too small.
fn is_fragmented(world: &World) -> bool {
    let unaligned = |HostFile { state, .. }: &HostFile| {
        !state.is_fenced() && !state.header().worker.is_multiple_of(state.header().width)
    };
    !world.plan.is_oversubscribed
        && world.machines.iter().any(|machine| machine.volume.files.lock().values().any(unaligned))
}

impl Call {
    pub(super) fn begin(world: &World, program: &Program, takes: bool) -> Self {
        let (plan, process) = (Rc::clone(&world.plan), program.process());
        let host = world.processes[process].host;
        let machine = &world.machines[plan.hosts[host].machine];
        let engine = program.snowflake.as_ref().map(|snowflake| Arc::clone(snowflake.engine()));
        Self {
            machine: plan.hosts[host].machine,
            began_ns: now_ns(),
            began_ms: machine.wall_ms(),
            watermark: world.history.watermarks.get(if engine.is_some() { &host } else { &process }).copied(),
            issued: world.history.issued.len(),
            term: engine
                .as_ref()
                .and_then(|engine| get_term(world, host, engine))
                .map(|(holder, ceiling, _)| (holder, ceiling)),
            plan,
            process,
            host,
            engine,
            takes,
        }
    }

    pub(super) fn end(self, world: &mut World, outcome: &Result<Output>) {
        world.history.calls += 1;
        if self.plan.hosts[self.host].is_misconfigured {
            let is_refused = !matches!(outcome, Ok(Output::Ids(_) | Output::Pooled { .. }));
            promise!(world, "above", is_refused, "a host with the wrong layout got {outcome:?}");
            return;
        }
        match outcome {
            Ok(Output::Ids(Block { first: id, .. }) | Output::Pooled { id, .. }) if self.is_fallback(*id) => {
                // It stands for an error, which must have a cause.
                let has_cause =
                    !self.plan.faults.is_empty() || self.plan.is_oversubscribed || self.plan.releases;
                promise!(
                    world,
                    "fallback",
                    has_cause && !world.history.recovering || is_fragmented(world),
                    "{id} is a fallback ID"
                );
                promise!(world, "P1", world.history.issued.insert((0, *id)), "{id} was handed out twice");
            }
            Ok(Output::Ids(block)) => {
                self.check_ids(world, *block, None);
                self.check_order(world, *block);
            }
            Ok(Output::Pooled { id, after, filled_ns }) => {
                self.check_ids(world, Block::single(*id), Some(*filled_ns));
                let ordered =
                    !self.config().is_some_and(Config::is_leased) && !world.machines[self.machine].lost_files;
                promise!(world, "pool order", !ordered || Some(*id) > *after, "{id} follows {after:?}");
            }
            Ok(Output::Nothing) => {}
            Err(error) => self.check_error(world, error),
        }
        if !self.was_paused(world, self.began_ns) {
            self.check_wait(world, outcome);
        }
    }

    fn config(&self) -> Option<&Config> {
        self.plan.hosts[self.host].config.as_ref()
    }

    fn is_fallback(&self, id: i64) -> bool {
        self.config().is_some_and(|config| {
            config.fallback && config.layout.decode(id as u64).unwrap().worker == config.layout.max_worker()
        })
    }

    fn was_paused(&self, world: &World, since_ns: i64) -> bool {
        world.processes[self.process].paused_until_ns >= since_ns - SLACK_NS
    }

    fn span_ms(&self, world: &World) -> (i64, i64) {
        world.machines[self.machine].span_ms(self.began_ns, self.began_ms)
    }

    /// The ceiling that the host's file had at the start, and its first unused tick, if it is still the host's.
    fn get_unchanged_term(&self, world: &World) -> Option<(Tick, Tick)> {
        let (holder, _, used) = get_term(world, self.host, self.engine.as_ref()?)?;
        self.term.filter(|began| began.0 == holder).map(|(_, ceiling)| (ceiling, used))
    }

    fn check_ids(&self, world: &mut World, block: Block, filled_ns: Option<i64>) {
        let among = if self.plan.allows(&[Fault::Restore]) { self.process } else { 0 };
        for id in block {
            promise!(world, "P1", world.history.issued.insert((among, id)), "{id} was handed out twice");
        }
        let Some(config) = self.config() else { return };
        let last = config.layout.decode(block.last().unwrap() as u64).unwrap();
        promise!(
            world,
            "P1",
            config.workers.contains(&last.worker),
            "{last:?} is of a worker that is not ours"
        );
        promise!(
            world,
            "above",
            config.above < Some(block.first),
            "{} is not above {:?}",
            block.first,
            config.above
        );
        // Processes that share a host file may have recorded the ceiling in any of their state directories.
        let user = self.plan.hosts[self.host].user;
        let disks = self
            .plan
            .hosts
            .iter()
            .filter(|host| host.user == user)
            .map(|host| StoreId::Disk(self.machine, host.state_directory));
        let store_ids: Vec<StoreId> =
            if config.is_leased() { vec![StoreId::Server] } else { disks.collect() };
        let ceiling_ms = store_ids
            .iter()
            .filter_map(|id| Some(world.stores.get(id)?.table.ceiling_ms(last.worker)))
            .max()
            .unwrap_or(0);
        promise!(
            world,
            "recorded first",
            last.unix_ms < ceiling_ms || self.plan.allows(&[Fault::UnlinkAll]),
            "{last:?} is past the record's {ceiling_ms}"
        );
        self.check_time(world, config, last.unix_ms, filled_ns);
        self.check_renewal(world, config);
    }

    fn check_time(&self, world: &mut World, config: &Config, time_ms: i64, filled_ns: Option<i64>) {
        let ((low_ms, high_ms), machine) = (self.span_ms(world), &world.machines[self.machine]);
        let may_lead = (machine.went_back() || machine.lost_files) && !world.history.recovering;
        // A block's IDs were taken at some earlier reading, and its timer does not run in a pause.
        let is_disturbed =
            filled_ns.is_some_and(|ns| machine.stepped_since(ns - CACHE_NS) || self.was_paused(world, ns));
        let (lead_ms, age_ms) = (time_ms - high_ms, low_ms - time_ms);
        let reservation_ms = if machine.rebooted && !config.is_leased() { STANDBY_MS } else { 1000 };
        let max_lead_ms = if may_lead { config.max_rollback_ms + reservation_ms } else { 0 };
        promise!(
            world,
            "P4",
            is_disturbed || lead_ms <= max_lead_ms,
            "an ID is {lead_ms} ms ahead of the clock"
        );
        if filled_ns.is_some() {
            promise!(world, "pool age", is_disturbed || age_ms <= MAX_AGE_MS, "an ID is {age_ms} ms old");
        } else {
            promise!(world, "P4", age_ms < config.layout.tick_ms(), "an ID is {age_ms} ms behind the clock");
        }
    }

    /// With nothing in its way, a live process keeps most of its lease ahead of it, to ride out an outage.
    fn check_renewal(&self, world: &mut World, config: &Config) {
        let served_ns = *world.history.served_ns.entry(self.process).or_insert(now_ns());
        let harmless = |fault: &Fault| matches!(fault, Fault::Kill | Fault::StaleRead);
        let is_fault_free =
            self.plan.kind == Kind::Leased && !self.plan.releases && self.plan.faults.iter().all(harmless);
        if is_fault_free && self.began_ns - served_ns > 100 * MS {
            let left_ms =
                self.term.map_or(0, |(_, ceiling)| config.layout.start_of(ceiling).0 - self.began_ms);
            promise!(
                world,
                "P6",
                left_ms >= config.reservation_ms() * 3 / 4,
                "only {left_ms} ms of the lease were left"
            );
        }
    }

    /// A call's IDs are above those of every call that ended before it began.
    fn check_order(&self, world: &mut World, block: Block) {
        let (low_ms, high_ms) = self.span_ms(world);
        let leased = self.config().is_some_and(Config::is_leased);
        let holder = self.term.filter(|_| leased).map(|(holder, _)| holder);
        // After an unlink, old and new processes have separate files until the next renewal.
        let split = self.engine.is_some()
            && self.plan.allows(&[Fault::Unlink, Fault::UnlinkAll])
            && world.machines[self.machine].lost_files;
        if split || (leased && self.get_unchanged_term(world).is_none()) {
            return;
        }
        if let Some(watermark) = self.watermark.filter(|watermark| watermark.holder == holder) {
            promise!(world, "P3", block.first > watermark.id, "{} follows {}", block.first, watermark.id);
            if let Some(config) = self.config().filter(|_| !world.machines[self.machine].lost_files) {
                let back_ms = watermark.clock_ms - high_ms;
                let absorbed = back_ms <= config.max_rollback_ms + 1;
                promise!(world, "P5", absorbed, "a step back of {back_ms} ms was not refused");
            }
        }
        let new = Watermark { id: block.last().unwrap(), clock_ms: low_ms, holder };
        let watermark = world
            .history
            .watermarks
            .entry(if self.engine.is_some() { self.host } else { self.process })
            .or_insert(new);
        if watermark.holder != holder || watermark.id < new.id {
            *watermark = new;
        }
    }

    /// Every error must have its cause among the faults.
    fn check_error(&self, world: &mut World, error: &Error) {
        let (plan, kind) = (&self.plan, error.kind());
        *world.history.errors.entry(kind.name()).or_default() += 1;
        let high_ms = self.span_ms(world).1;
        let machine = &world.machines[self.machine];
        let (back_ms, lost_files) = (machine.went_back_ms(), machine.lost_files);
        // A worker can be held by no live process: by a lost file, or a write that came late.
        let leaks = lost_files || machine.went_back() || plan.releases || plan.allows(&Fault::DELAYS);
        let skewed = plan.allows(&[Fault::Drift, Fault::StepBack, Fault::StepForward, Fault::LargeStep]);
        let is_permanent = match kind {
            ErrorKind::Exhausted => plan.kind == Kind::Sequences && error.message().contains("max=150"),
            ErrorKind::StoreWentBack | ErrorKind::UnknownSequence => plan.allows(&[Fault::Restore]),
            ErrorKind::NoFreeWorker => is_fragmented(world),
            _ => false,
        };
        let is_transient = match kind {
            ErrorKind::ClockMovedBack => {
                let too_far = self.config().is_some_and(|config| back_ms > config.max_rollback_ms);
                promise!(world, "P5", too_far, "after a step back of {back_ms} ms: {error}");
                true
            }
            ErrorKind::StoreUnavailable => {
                plan.allows(&Fault::DELAYS) || plan.kind == Kind::Conflicting && lost_files
            }
            ErrorKind::ClockSkew => plan.allows(&[Fault::LargeStep]),
            ErrorKind::NoFreeWorker => {
                plan.is_oversubscribed
                    || leaks
                    || skewed
                    || plan.allows(&[
                        Fault::Unlink,
                        Fault::PowerLoss,
                        Fault::RestartContainer,
                        Fault::CopyFiles,
                        Fault::CloneMachine,
                    ])
            }
            ErrorKind::InvalidOption => self
                .config()
                .and_then(|config| Some(config.layout.decode(config.above? as u64).unwrap()))
                .is_some_and(|above| {
                    above.unix_ms + plan.timeout_ns / MS >= self.span_ms(world).0
                        || skewed
                        || plan.allows(&Fault::DELAYS)
                }),
            ErrorKind::WorkerInUse => plan.is_oversubscribed,
            ErrorKind::Exhausted => plan.kind == Kind::OrderNumbers,
            ErrorKind::UnknownSequence => plan.allows(&[Fault::StaleRead]),
            _ => false,
        };
        promise!(world, "errors have a cause", is_permanent || is_transient, "{kind}: {error}");
        promise!(world, "recovery", is_permanent || !world.history.recovering, "{kind}: {error}");

        // After a forward step, a lease is renewed before it is used.
        let machine = &world.machines[self.machine];
        let may_be_clone = self.config().is_some_and(Config::is_leased)
            && (machine.is_clone || machine.went_forward_ms() > 1000);
        let needs_no_store = self.takes
            && !matches!(kind, ErrorKind::ClockMovedBack | ErrorKind::InvalidOption)
            && !lost_files
            && !may_be_clone;
        if let (Some(config), Some((ceiling, used)), true) =
            (self.config(), self.get_unchanged_term(world), needs_no_store)
        {
            let covered = config.layout.tick_at(UnixMs(high_ms)).max(used) < ceiling;
            promise!(world, "P6", !covered, "under the ceiling, {kind}: {error}");
        }
    }

    fn check_wait(&self, world: &mut World, outcome: &Result<Output>) {
        let (plan, waited_ns) = (&self.plan, now_ns() - self.began_ns);
        // Others may take the IDs of a tick first, and a tick may start a quarter in.
        let ticks_ns = self.engine.as_ref().map_or(0, |engine| {
            let ticks = (world.history.issued.len() - self.issued) as i64 * 4
                / (3 * engine.context().positions.capacity as i64);
            // At the lead that a reboot allows, ticks are used at half speed.
            (ticks + 3)
                * (1 + i64::from(world.machines[self.machine].rebooted))
                * engine.context().config.layout.tick_ms()
                * MS
        });
        let max_wait_ns = plan.timeout_ns * 21 / 20 + ticks_ns + SLACK_NS;
        promise!(world, "P7", waited_ns <= max_wait_ns, "a call waited {} ms", waited_ns / MS);

        let served_ns = world.history.served_ns.get(&self.process).copied();
        // After a release, a process starts again.
        let has_started_on_slow_disk = plan.faults == [Fault::SlowDisk]
            && !plan.releases
            && served_ns.is_some_and(|ns| ns <= self.began_ns);
        promise!(world, "slow disk", !has_started_on_slow_disk || outcome.is_ok(), "{outcome:?}");
        if plan.kind == Kind::Static
            && (!plan.allows(&Fault::DELAYS) || has_started_on_slow_disk)
            && !world.machines[self.machine].lost_files
            && !plan.releases
        {
            promise!(
                world,
                "P5",
                waited_ns <= ticks_ns + SLACK_NS,
                "a call stalled for {} ms",
                waited_ns / MS
            );
        }

        // A release ends the attempt that was retrying, as does a step that puts the clock under the ceiling.
        if self.takes
            && !plan.releases
            && outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::StoreUnavailable)
        {
            let outage = world.outages[self.machine];
            let known = world.history.timed_out_ns.get(&self.process).is_some_and(|(began_ns, ended_ns)| {
                outage.from_ns <= *began_ns
                    && !world.machines[self.machine].stepped_since(*began_ns)
                    && *ended_ns <= self.began_ns
                    && now_ns() < outage.until_ns
            });
            let at_once = waited_ns <= ticks_ns + SLACK_NS;
            promise!(world, "P6", !known || at_once, "a call waited {} ms in a known outage", waited_ns / MS);
            if waited_ns >= plan.timeout_ns * 19 / 20 && !self.was_paused(world, outage.from_ns) {
                world.history.timed_out_ns.insert(self.process, (self.began_ns, now_ns()));
            }
        }
    }
}

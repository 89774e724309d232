//! A machine's clocks and runtime directory, and the [`Runtime`] that its processes see.

use std::time::Duration;

use std::sync::Arc;

use super::directory::{HostFile, Volume};
use super::network::{self, StoreId};
use super::plan::{PERIOD_NS, START_MS};
use super::rng;
use super::scheduler::{self, MS, now_ns, step};
use super::world::{self, trace};
use crate::Result;
use crate::runtime::cached_clock::Reading;
use crate::runtime::{Job, Runtime};
use crate::store::client::Connector;
use crate::store::{Scheme, Store, StoreUrl};
use crate::sys::futex::Signal;
use crate::time::{MonotonicNs, UnixMs, to_nanos};

/// The longest that the core may go on using a reading of the clock.
pub(super) const CACHE_NS: i64 = MS;

/// What a perfect wall clock shows.
pub(super) fn true_wall_ns() -> i64 {
    START_MS * MS + now_ns()
}

/// A step of the wall clock.
pub(super) struct ClockStep {
    at_ns: i64,
    from_ms: i64,
    to_ms: i64,
}

pub(super) struct Machine {
    /// How many nanoseconds its clocks count while 1024 pass. As on Linux, both drift alike.
    rate: i64,
    /// The true time from which that rate holds, and the count then.
    anchor_ns: (i64, i64),
    offset_ns: i64,
    booted_ns: i64,
    clock_steps: Vec<ClockStep>,
    pub(super) volume: Arc<Volume>,
    /// Whether it has lost power.
    pub(super) rebooted: bool,
    pub(super) is_clone: bool,
    /// Whether a host file has ever been unlinked, or lost with the power.
    pub(super) lost_files: bool,
}

fn create_volume() -> Arc<Volume> {
    Arc::new(Volume { boot_id: rng::next_u64().to_string(), ..Volume::default() })
}

impl Machine {
    /// With `skewed`, its clock starts wrong and drifts by up to 2%.
    pub(super) fn new(skewed: bool) -> Self {
        let (drift, periods) = if skewed { (rng::between(-20, 20), rng::between(-12, 12)) } else { (0, 0) };
        Self {
            rate: 1024 + drift,
            anchor_ns: (0, 0),
            offset_ns: START_MS * MS + periods * PERIOD_NS,
            booted_ns: -rng::between(1000, 1100) * PERIOD_NS,
            clock_steps: Vec::new(),
            volume: create_volume(),
            rebooted: false,
            is_clone: false,
            lost_files: false,
        }
    }

    fn counted_ns(&self) -> i64 {
        self.anchor_ns.1 + (now_ns() - self.anchor_ns.0) * self.rate / 1024
    }

    pub(super) fn stop_drifting(&mut self) {
        (self.anchor_ns, self.rate) = ((now_ns(), self.counted_ns()), 1024);
    }

    pub(super) fn wall_ns(&self) -> i64 {
        self.counted_ns() + self.offset_ns
    }

    pub(super) fn wall_ms(&self) -> i64 {
        self.wall_ns() / MS
    }

    pub(super) fn step_clock(&mut self, by_ns: i64) {
        let from_ms = self.wall_ms();
        self.offset_ns += by_ns;
        self.clock_steps.push(ClockStep { at_ns: now_ns(), from_ms, to_ms: self.wall_ms() });
    }

    pub(super) fn reboot(&mut self) {
        (self.booted_ns, self.volume) = (self.counted_ns() - 1, create_volume());
        (self.lost_files, self.rebooted) = (true, true);
    }

    /// Takes the boot and the host files of `source`. The files of an `is_exact` clone keep their IDs.
    pub(super) fn copy_from(&mut self, source: &Self, is_exact: bool) {
        let copy_file = |(path, file): (&String, &HostFile)| {
            // SAFETY: the state is plain integers, and no simulated thread runs during a fault.
            let copy = HostFile::create(unsafe { std::ptr::read(&*file.state) });
            (path.clone(), if is_exact { HostFile { id: file.id, ..copy } } else { copy })
        };
        self.volume = Arc::new(Volume { boot_id: source.volume.boot_id.clone(), ..Volume::default() });
        *self.volume.files.lock() = source.volume.files.lock().iter().map(copy_file).collect();
        (self.booted_ns, self.lost_files) =
            (self.counted_ns() - (source.counted_ns() - source.booted_ns), true);
    }

    pub(super) fn went_forward_ms(&self) -> i64 {
        self.clock_steps.iter().map(|step| (step.to_ms - step.from_ms).max(0)).sum()
    }

    /// The lowest and highest time that a call may have seen, if the clock showed `then_ms` at `since_ns`.
    pub(super) fn span_ms(&self, since_ns: i64, then_ms: i64) -> (i64, i64) {
        let recent = self.clock_steps.iter().filter(|step| step.at_ns >= since_ns - CACHE_NS);
        // A reading from just before a step can still be in use.
        let edges = recent.flat_map(|step| [step.from_ms - 1, step.from_ms, step.to_ms]);
        edges.chain([self.wall_ms()]).fold((then_ms, then_ms), |(low, high), ms| (low.min(ms), high.max(ms)))
    }

    /// The steps back add up, since IDs that are ahead of the clock can stay as far ahead until the next.
    pub(super) fn went_back_ms(&self) -> i64 {
        self.clock_steps.iter().map(|step| (step.from_ms - step.to_ms).max(0)).sum()
    }

    pub(super) fn went_back(&self) -> bool {
        self.went_back_ms() > 0
    }

    pub(super) fn stepped_since(&self, since_ns: i64) -> bool {
        self.clock_steps.last().is_some_and(|step| step.at_ns >= since_ns)
    }
}

/// What one process has for an operating system.
pub(super) struct ProcessRuntime {
    pub(super) process: usize,
    pub(super) machine: usize,
    pub(super) state_directory: u32,
}

impl ProcessRuntime {
    fn machine<T>(&self, read: impl FnOnce(&Machine) -> T) -> T {
        step();
        world::with(|world| read(&world.machines[self.machine]))
    }

    /// How long it truly takes for the machine's clocks to count `time`.
    fn true_ns(&self, time: Duration) -> i64 {
        self.machine(|machine| to_nanos(time) * 1024 / machine.rate + 2)
    }
}

impl Runtime for ProcessRuntime {
    fn read_clock(&self) -> Reading {
        self.machine(|machine| Reading { cycles: now_ns() as u64, wall_ns: machine.wall_ns() })
    }

    fn get_expiry(&self, reading: Reading, until: UnixMs) -> u64 {
        // Early by more than any drift, as the real one is.
        reading.cycles + (until.0 * MS - reading.wall_ns).clamp(0, CACHE_NS) as u64 * 15 / 16
    }

    fn read_monotonic(&self) -> MonotonicNs {
        MonotonicNs(self.machine(|machine| machine.counted_ns() - machine.booted_ns))
    }

    fn random(&self) -> u64 {
        rng::next_u64()
    }

    fn sleep(&self, time: Duration) {
        scheduler::sleep(self.true_ns(time));
    }

    fn wait(&self, signal: &Signal, seen: u32, limit: Duration) {
        scheduler::wait(signal, seen, self.true_ns(limit));
    }

    fn spawn(&self, job: Job) -> Result<()> {
        step();
        scheduler::spawn(self.process, rng::pick(&[0, 0, 30_000]), job);
        Ok(())
    }

    fn schedule(&self, delay: Duration, job: Job) -> Result<()> {
        let delay_ns = self.true_ns(delay);
        if !world::is_over() {
            scheduler::spawn(self.process, delay_ns, job);
        }
        Ok(())
    }
}

impl Connector for ProcessRuntime {
    fn connect(&self, url: &StoreUrl, timeout: Duration) -> Result<Box<dyn Store>> {
        trace!("process {} connects", self.process);
        let store_id = if url.scheme == Scheme::File {
            StoreId::Disk(self.machine, self.state_directory)
        } else {
            StoreId::Server
        };
        network::connect(store_id, self.machine, to_nanos(timeout))
    }

    fn connect_local(&self, _: &StoreUrl, _: Duration) -> Result<Box<dyn Store>> {
        Ok(network::open_page_cache(StoreId::Disk(self.machine, self.state_directory)))
    }
}

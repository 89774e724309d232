//! What a seed decides at the start: the hosts, their options, and which faults may occur.

use super::faults::Fault;
use super::memory::{options, snowflake_options};
use super::rng::{self, between, one_in, pick};
use super::scheduler::MS;
use crate::options::Scope;
use crate::options::values::Values;
use crate::snowflake::config::Config;
use crate::{Layout, Options};

/// 2026-11-01T05:59:59Z, a second before New York repeats an hour.
pub(super) const START_MS: i64 = 1_793_512_799_000;
/// Callers wake, and clocks differ, by multiples of this, so that threads race and hosts want the same ticks.
pub(super) const PERIOD_NS: i64 = 100 * MS;
pub(super) const MAX_AGE_MS: i64 = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Machines with static workers of their own.
    Static,
    /// One machine, where two users, widths, directories or coordinator settings want the same worker.
    Conflicting,
    Leased,
    Sequences,
    OrderNumbers,
}

/// One user's processes on one machine, all with the same options.
pub(super) struct HostPlan {
    pub(super) machine: usize,
    pub(super) user: u32,
    pub(super) state_directory: u32,
    pub(super) runtime_directory: &'static str,
    /// It has the wrong layout and an `above` to catch that, so it must never start.
    pub(super) is_misconfigured: bool,
    pub(super) options: Options,
    /// For Snowflakes.
    pub(super) config: Option<Config>,
}

impl HostPlan {
    fn new(machine: usize, user: u32, options: Options) -> Self {
        let config =
            Values::new(&options, Scope::Snowflake).ok().map(|values| Config::read(&values).unwrap());
        Self {
            machine,
            user,
            state_directory: user,
            runtime_directory: "a/",
            is_misconfigured: false,
            options,
            config,
        }
    }
}

pub(super) struct Plan {
    pub(super) kind: Kind,
    pub(super) hosts: Vec<HostPlan>,
    /// There may be too few workers for all of the hosts.
    pub(super) is_oversubscribed: bool,
    /// No lease has to wait for a worker, however many are leaked.
    pub(super) has_spare_workers: bool,
    /// Terms of one worker do not all use the same records.
    pub(super) has_separate_records: bool,
    pub(super) releases: bool,
    pub(super) faults: Vec<Fault>,
    pub(super) timeout_ns: i64,
    /// When the faults end.
    pub(super) end_ns: i64,
}

impl Plan {
    pub(super) fn draw() -> Self {
        use Kind::*;
        let kind = pick(&[Static, Static, Conflicting, Leased, Leased, Leased, Sequences, OrderNumbers]);
        // Each schedule has only some kinds of fault, since one often hides what another would show.
        let denominator = pick(&[2, 2, 3, 6]);
        let mut plan = Self {
            kind,
            hosts: Vec::new(),
            is_oversubscribed: kind == Conflicting,
            has_spare_workers: kind == Leased && one_in(5),
            has_separate_records: false,
            releases: one_in(3),
            faults: Fault::ALL.into_iter().filter(|fault| fault.suits(kind) && one_in(denominator)).collect(),
            timeout_ns: pick(&[150, 300]) * MS,
            end_ns: between(4, 22) * PERIOD_NS,
        };
        match kind {
            Static | Conflicting | Leased => plan.add_snowflakes(),
            Sequences | OrderNumbers => plan.add_counters(),
        }
        plan
    }

    pub(super) fn allows(&self, faults: &[Fault]) -> bool {
        faults.iter().any(|fault| self.faults.contains(fault))
    }

    fn exclude(&mut self, faults: &[Fault]) {
        self.faults.retain(|fault| !faults.contains(fault));
    }

    fn add_snowflakes(&mut self) {
        if self.allows(&[Fault::SlowDisk]) {
            (self.timeout_ns, self.end_ns) = (5000 * MS, between(50, 200) * PERIOD_NS);
            if one_in(2) {
                (self.faults, self.releases) = (vec![Fault::SlowDisk], false);
            }
        } else if self.kind == Kind::Conflicting && one_in(3) {
            // Long enough to wait for another term's reservation.
            (self.timeout_ns, self.end_ns) = (2500 * MS, 2 * self.end_ns);
        }
        if self.allows(&[Fault::CloneMachine]) {
            // A step back can hide the only sign of a restored snapshot.
            self.exclude(&[Fault::StepBack, Fault::LargeStep, Fault::Drift]);
        }
        // Ticks this small fill up, and two hosts in one tick are sure to collide.
        let mut fields = pick(&["worker=3,sequence=2", "worker=3,sequence=4", "sequence=2,worker=3"]);
        let (mut tick_ms, mut extra) = (pick(&[1, 1, 10]), String::new());
        if self.has_spare_workers {
            fields = "worker=8,sequence=2";
        } else if one_in(12) {
            (fields, tick_ms, extra) = ("worker=3,sequence=10", 1, "fallback=random".into());
        }
        let layout = format!("time=41,{fields},tick={tick_ms}ms");
        if one_in(10) {
            let above =
                layout.parse::<Layout>().unwrap().compose(START_MS + between(-2, 3) * 100, 3, 1).unwrap();
            extra += &format!(" above={above}");
        }
        let common = format!(
            "layout={layout} max_rollback={} lease={} timeout={}ns {extra}",
            pick(&["0s", "500ms", "2s"]),
            pick(&["1s", "1s", "1500ms", "4s"]),
            self.timeout_ns
        );
        let create_host = |machine, user, own: &str| {
            HostPlan::new(machine, user, snowflake_options(&format!("{common} {own}")))
        };
        let width = pick(&[1, 1, 2]);
        self.hosts = match self.kind {
            Kind::Static => (0..pick(&[1, 1, 2]))
                .map(|index| create_host(index, 0, &format!("worker={} width={width}", index * width)))
                .collect(),
            Kind::Conflicting => self.draw_conflicting_hosts(width, create_host),
            _ => self.draw_leased_hosts(width, create_host),
        };
        if self.kind != Kind::Conflicting && one_in(16) {
            let own = if self.kind == Kind::Static { "worker=0" } else { "coordinator=zk://store" };
            let host =
                create_host(0, 0, &format!("{own} fallback=none layout=twitter above={}", 1_i64 << 62));
            self.hosts.push(HostPlan { is_misconfigured: true, ..host });
        }
    }

    fn draw_conflicting_hosts(
        &mut self,
        width: usize,
        create_host: impl Fn(usize, u32, &str) -> HostPlan,
    ) -> Vec<HostPlan> {
        use Fault::*;
        let own = format!("worker=1 width={width}");
        let other = match rng::below(5) {
            0 => create_host(0, 0, "worker=0 width=3"),
            1 => create_host(0, 1, "worker=1"),
            2 => HostPlan { state_directory: 1, ..create_host(0, 0, &own) },
            3 => HostPlan { runtime_directory: "b/", ..create_host(0, 0, &own) },
            _ => create_host(0, 0, "coordinator=zk://store worker_range=0-2"),
        };
        if other.config.as_ref().is_some_and(Config::is_leased) {
            // A lease's file names the worker that it has, and not those that it had.
            self.exclude(&[Unlink, UnlinkAll, RestartContainer, PowerLoss, StepBack]);
        } else if other.runtime_directory != "a/" {
            self.exclude(&[UnlinkAll]);
        }
        self.has_separate_records = other.state_directory != 0 || self.allows(&[UnlinkAll]);
        if self.has_separate_records {
            // With neither a file nor a record, only the clock separates two terms.
            self.exclude(&[PowerLoss]);
            if self.allows(&[Unlink, UnlinkAll, RestartContainer]) {
                self.exclude(&[StepBack, StepForward, Drift]);
            }
        }
        vec![create_host(0, 0, &own), other]
    }

    fn draw_leased_hosts(
        &mut self,
        width: usize,
        create_host: impl Fn(usize, u32, &str) -> HostPlan,
    ) -> Vec<HostPlan> {
        let count = pick(&[1, 2, 2, 3]);
        self.is_oversubscribed = count > 1 && !one_in(3) && !self.has_spare_workers;
        let worker_count =
            if self.has_spare_workers { 254 } else { width * (count - usize::from(self.is_oversubscribed)) };
        let (is_mixed, is_pinned) =
            (self.is_oversubscribed && one_in(3), self.is_oversubscribed && one_in(4));
        let create = |index: usize| {
            let width = if is_mixed && index > 0 { 1 } else { width };
            let worker = if is_pinned && index == 1 { "worker=0" } else { "" };
            // A third host is another user of the first machine.
            create_host(
                index % 2,
                index as u32 / 2,
                &format!("coordinator=zk://store width={width} worker_range=0-{} {worker}", worker_count - 1),
            )
        };
        (0..count).map(create).collect()
    }

    fn add_counters(&mut self) {
        let own = match self.kind {
            Kind::Sequences => format!("start=1 max_step=64 max={}", pick(&[150, i64::MAX, i64::MAX])),
            _ => format!("pattern=yyyyMMddHHmmss digits=2 zone={}", pick(&["UTC", "America/New_York"])),
        };
        let stride = pick(&[1, 1, 2]);
        for machine in 0..2 {
            let options = options(&format!(
                "store=zk://store timeout={}ns {own} step={} stride={stride} offset={}",
                self.timeout_ns,
                pick(&[1, 3, 40]),
                rng::below(stride)
            ));
            self.hosts.push(HostPlan::new(machine, 0, options));
        }
    }
}

//! What can go wrong, and its end.

use super::callers;
use super::machine::true_wall_ns;
use super::network::{MAX_LATENCY_NS, Outage, StoreId};
use super::plan::{Kind, PERIOD_NS};
use super::rng::{self, between, one_in, pick};
use super::scheduler::{self, MS, now_ns};
use super::world::{World, trace};
use crate::snowflake::config::STANDBY_MS;
use crate::snowflake::position::PositionLayout;
use crate::time::UnixMs;

/// The time between a snapshot and its restoration.
const RESTORE_DELAY_NS: i64 = 1100 * MS;
const HOUR_NS: i64 = 3_600_000 * MS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    PauseThread,
    PauseProcess,
    Kill,
    StepBack,
    StepForward,
    /// An hour forward, which a store must not believe.
    LargeStep,
    Outage,
    Unlink,
    /// The runtime directory and the state directories are emptied.
    UnlinkAll,
    /// Every process of a machine is killed and its runtime directory is lost, perhaps many times in a row.
    RestartContainer,
    /// The other machine restarts with a copy of this one's runtime directory.
    CopyFiles,
    /// The other machine is restored from a snapshot of this one.
    CloneMachine,
    /// Each sync of a state directory takes a second.
    SlowDisk,
    PowerLoss,
    /// A counter goes back to an older value. Only a process's own numbers are then sure to differ.
    Restore,
    Drift,
    LostMessage,
    LateMessage,
    /// A write lands after its sender has given up.
    LateWrite,
    StaleRead,
}

use Fault::*;

impl Fault {
    pub(super) const ALL: [Self; 20] = [
        PauseThread,
        PauseProcess,
        Kill,
        StepBack,
        StepForward,
        LargeStep,
        Self::Outage,
        Unlink,
        UnlinkAll,
        RestartContainer,
        CopyFiles,
        CloneMachine,
        SlowDisk,
        PowerLoss,
        Restore,
        Drift,
        LostMessage,
        LateMessage,
        LateWrite,
        StaleRead,
    ];
    /// Those that can keep a call from its store for a whole timeout.
    pub(super) const DELAYS: [Self; 7] =
        [SlowDisk, PauseThread, PauseProcess, Self::Outage, LostMessage, LateMessage, LateWrite];

    pub(super) fn suits(self, kind: Kind) -> bool {
        let counts = matches!(kind, Kind::Sequences | Kind::OrderNumbers);
        match self {
            LargeStep => matches!(kind, Kind::Leased | Kind::OrderNumbers),
            Restore => counts && one_in(3),
            Unlink | RestartContainer => !counts,
            UnlinkAll => kind == Kind::Conflicting,
            CopyFiles | CloneMachine => kind == Kind::Leased && one_in(2),
            SlowDisk => kind == Kind::Static && one_in(8),
            _ => true,
        }
    }

    /// Whether it happens at one moment. The others go on in the network or the clocks.
    pub(super) fn is_discrete(self) -> bool {
        !matches!(self, SlowDisk | Drift | LostMessage | LateMessage | LateWrite | StaleRead)
    }
}

/// A whole number of periods, so that the same ticks come round again, or any length.
fn span_ns(max_periods: i64) -> i64 {
    if one_in(3) { rng::size(max_periods * PERIOD_NS) } else { between(1, max_periods) * PERIOD_NS }
}

impl World {
    /// Injects a fault into `process`, which has stopped between two operations, or its machine.
    pub(super) fn inject_fault(&mut self, fault: Fault, process: usize) {
        let machine = self.plan.hosts[self.processes[process].host].machine;
        let until_ns = (now_ns() + span_ns(16)).min(self.plan.end_ns);
        self.count(fault);
        trace!("at process {process} of machine {machine}; if it lasts, until {} ms", until_ns / MS);
        match fault {
            PauseThread | PauseProcess => {
                let paused = &mut self.processes[process].paused_until_ns;
                *paused = until_ns.max(*paused);
                if fault == PauseThread {
                    scheduler::pause_thread(until_ns);
                } else {
                    scheduler::pause_process(process, until_ns);
                }
            }
            Kill => self.restart(process),
            StepBack => self.step_clock(machine, -span_ns(pick(&[5, 25]))),
            // Together, these must stay within the skew that a store accepts.
            StepForward | CloneMachine if (40_000 * MS..HOUR_NS / 2).contains(&self.ahead_ns(machine)) => {}
            StepForward => self.step_clock(machine, span_ns(pick(&[5, 15]))),
            LargeStep if self.ahead_ns(machine) > HOUR_NS / 2 => self.step_clock(machine, -HOUR_NS),
            LargeStep => self.step_clock(machine, HOUR_NS),
            Fault::Outage => {
                let outage = Outage { from_ns: now_ns(), until_ns, silent: one_in(2) };
                self.outages[machine] = outage;
                if one_in(2) {
                    self.outages.fill(outage);
                }
            }
            // IDs that are ahead of the clock are protected only by their host file and their record.
            Unlink | UnlinkAll | RestartContainer
                if self.plan.has_separate_records && self.has_lead(machine) => {}
            Unlink | UnlinkAll => {
                self.remove_files(machine);
                if fault == UnlinkAll {
                    self.stores.clear();
                }
                if one_in(2) && self.list_processes_on(machine).len() < 8 {
                    callers::start(self, self.processes[process].host, 0);
                }
            }
            RestartContainer => self.restart_container(machine),
            CopyFiles => self.copy_machine(machine, false),
            CloneMachine => self.copy_machine(machine, true),
            PowerLoss => self.cut_power(machine),
            Restore => {
                let table = &mut self.stores.entry(StoreId::Server).or_default().table;
                table.forget_after(between(0, table.revision));
            }
            SlowDisk | Drift | LostMessage | LateMessage | LateWrite | StaleRead => {
                unreachable!("{fault:?} is not discrete")
            }
        }
    }

    fn ahead_ns(&self, machine: usize) -> i64 {
        self.machines[machine].wall_ns() - true_wall_ns()
    }

    fn step_clock(&mut self, machine: usize, by_ns: i64) {
        trace!("machine {machine}'s clock steps by {} ms", by_ns / MS);
        if self.ahead_ns(machine) < HOUR_NS / 2 {
            self.max_ahead_ns = self.max_ahead_ns.max(self.ahead_ns(machine));
        }
        if by_ns != 0 {
            self.machines[machine].step_clock(by_ns);
        }
    }

    fn kill(&mut self, process: usize) {
        scheduler::kill(process);
        for machine in &self.machines {
            machine.volume.locks.lock().unwrap().retain(|lock| lock.process != process);
        }
        self.processes[process].program = None;
    }

    fn restart(&mut self, process: usize) {
        self.kill(process);
        callers::start(self, self.processes[process].host, pick(&[0, 0, 1, 12]) * PERIOD_NS);
    }

    /// The processes that are alive and whose host passes `test`.
    pub(super) fn list_live_processes(&self, test: impl Fn(usize) -> bool) -> Vec<usize> {
        let alive = |at: &usize| self.processes[*at].program.is_some() && test(self.processes[*at].host);
        (0..self.processes.len()).filter(alive).collect()
    }

    fn remove_files(&mut self, machine: usize) {
        self.machines[machine].volume.files.lock().clear();
        self.machines[machine].lost_files = true;
    }

    /// Whether a term on the machine has issued IDs, or has reserved, further ahead of the clock than an ordinary one.
    fn has_lead(&self, machine: usize) -> bool {
        let (layout, now) =
            (self.plan.hosts[0].config.as_ref().unwrap().layout, UnixMs(self.machines[machine].wall_ms()));
        self.machines[machine].volume.files.lock().values().any(|file| {
            file.state.get_unused_tick(&PositionLayout::new(&layout, 1)) > layout.tick_at(now) + 1
                || file.state.get_requested_ceiling() > layout.tick_at(now + 1000)
        })
    }

    fn list_processes_on(&self, machine: usize) -> Vec<usize> {
        self.list_live_processes(|host| self.plan.hosts[host].machine == machine)
    }

    pub(super) fn restart_container(&mut self, machine: usize) {
        self.remove_files(machine);
        for process in self.list_processes_on(machine) {
            self.kill(process);
            callers::start(self, self.processes[process].host, 0);
        }
    }

    fn copy_machine(&mut self, source: usize, is_exact: bool) {
        let target = 1 - source;
        let [source_machine, target_machine] = self.machines.get_disjoint_mut([source, target]).unwrap();
        target_machine.copy_from(source_machine, is_exact);
        let wall_ns = source_machine.wall_ns() + if is_exact { RESTORE_DELAY_NS } else { 0 };
        self.step_clock(target, wall_ns - self.machines[target].wall_ns());
        // The original keeps running only if there is a worker for the clone to move to. Otherwise it is restored too.
        if is_exact && !(self.plan.has_spare_workers && one_in(2)) {
            self.step_clock(source, RESTORE_DELAY_NS);
        }
        // The clone's clock has stepped, even if it happens to show what the target's did.
        self.machines[target].is_clone |= is_exact;
        self.list_processes_on(target).into_iter().for_each(|process| self.restart(process));
    }

    fn cut_power(&mut self, machine: usize) {
        self.machines[machine].reboot();
        for (store_id, storage) in &mut self.stores {
            if matches!(store_id, StoreId::Disk(owner, _) if *owner == machine) {
                storage.table.forget_after(storage.synced);
            }
        }
        if self.plan.allows(&[StepBack]) && one_in(2) {
            self.step_clock(machine, -span_ns(10));
        }
        for process in self.list_processes_on(machine) {
            self.restart(process);
        }
    }

    /// Ends the faults, sets the clocks right, and returns by when every host must have recovered.
    pub(super) fn end_faults(&mut self) -> i64 {
        trace!("the faults end");
        self.faults_ended = true;
        for machine in 0..self.machines.len() {
            // The step at a restoration is no error, so it is not corrected.
            self.step_clock(
                machine,
                if self.plan.allows(&[CloneMachine]) { 0 } else { -self.ahead_ns(machine) },
            );
            self.machines[machine].stop_drifting();
        }
        self.store_skew_ns = 0;
        if self.plan.is_oversubscribed {
            let survivor = rng::below(self.plan.hosts.len());
            self.list_live_processes(|host| host != survivor)
                .into_iter()
                .for_each(|process| self.kill(process));
        }
        let held_ns = match &self.plan.hosts[0].config {
            // Leaked leases and reservations expire.
            Some(config) if !config.is_leased() => 2 * STANDBY_MS * MS,
            Some(config) => config.reservation_ms() * MS,
            // A full period lasts through the repeated hour.
            None => HOUR_NS + 2000 * MS,
        };
        now_ns() + self.max_ahead_ns + held_ns + MAX_LATENCY_NS + self.plan.timeout_ns
    }
}

//! The workers and the start tick of a new term.
//!
//! A new term grants nothing: its first renewal claims the workers, and detects a stale choice.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use super::host_files::{ConflictingLease, HostFiles};
use super::records::{Entries, LeaseRecord, WorkerRecords};
use super::selection::{describe_conflict, select_worker, worker_in_use_error};
use super::standby::Standby;
use crate::Result;
use crate::snowflake::config::RESERVATION_MS;
use crate::snowflake::context::Context;
use crate::snowflake::shared_state::{LeaseHeader, Predecessors, SharedState};
use crate::store::Store;
use crate::store::client::clock_skew::Clocks;
use crate::time::{Tick, UnixMs, from_millis, to_millis};

/// Verifies the host's clock against the coordinator's, and remembers a failure for fallback IDs.
#[derive(Default)]
pub(super) struct SkewVerifier {
    /// 0 if the last verification passed.
    skewed_store_clock_ms: AtomicI64,
}

impl SkewVerifier {
    pub(super) fn verify_clock_skew(&self, context: &Context, store: &mut dyn Store) -> Result<Clocks> {
        let clocks = Clocks::read(&*context.runtime, store)?;
        let verdict = clocks.check_skew();
        self.skewed_store_clock_ms.store(if verdict.is_ok() { 0 } else { clocks.store.0 }, Relaxed);
        verdict.map(|()| clocks)
    }

    pub(super) fn get_skewed_store_clock(&self) -> Option<UnixMs> {
        Some(UnixMs(self.skewed_store_clock_ms.load(Relaxed))).filter(|clock| clock.0 > 0)
    }
}

pub(super) struct TermPlanner<'a> {
    pub(super) context: &'a Context,
    pub(super) files: &'a HostFiles,
    pub(super) records: &'a WorkerRecords,
    pub(super) skew: &'a SkewVerifier,
}

impl TermPlanner<'_> {
    /// A term to follow the fenced `predecessors`. Locks with the `known_keys` are theirs. `is_replaced`
    /// tells whether another process of this host has created a term meanwhile.
    /// Nothing is stored unless every check passes.
    pub(super) fn plan_term(
        &self,
        store: &mut dyn Store,
        predecessors: &[&SharedState],
        links: Predecessors,
        known_keys: &[u64],
        is_replaced: impl Fn() -> bool,
    ) -> Result<SharedState> {
        let Context { config, positions, guard, runtime, .. } = self.context;
        let (layout, is_leased) = (&config.layout, config.is_leased());
        let pinned_layout = self.records.read_layout(store)?;
        self.records.check_layout(pinned_layout.as_deref(), layout)?;
        let clocks = is_leased.then(|| self.skew.verify_clock_skew(self.context, store)).transpose()?;
        let mut entries = self.records.read(store, config.workers.clone())?;
        let (worker, conflicts) = match &clocks {
            Some(clocks) => {
                let conflicts = self.files.list_conflicts(self.context, &[])?;
                (self.pick_worker(&entries, &conflicts, clocks)?, conflicts)
            }
            None => (*config.workers.start(), self.wait_for_conflicts(store, &entries, known_keys)?),
        };
        let workers = worker..worker + config.width;
        entries.retain(|worker, _| workers.contains(worker));
        self.check_start(&entries, self.read_clock(clocks.as_ref()))?;
        if pinned_layout.is_none() {
            self.records.pin_layout(store, layout)?;
        }
        let revocation_id = self.revoke_standby(store, &mut entries, &is_replaced)?;

        let (now, monotonic) = (self.read_clock(clocks.as_ref()), runtime.read_monotonic());
        let (mut start_tick, mut latest_clock) = (layout.tick_at(now).max(Tick(0)) + 1, now);
        for lease in entries.values().flat_map(|entry| &entry.lease) {
            let is_revoked = lease.write_id == Some(revocation_id);
            let bound = if is_revoked {
                lease.get_bound(layout, self.files.boot_hash(), monotonic)
            } else {
                lease.ceiling
            };
            start_tick = start_tick.max(layout.tick_from(bound));
            latest_clock = if is_leased { latest_clock } else { latest_clock.max(lease.latest_clock) };
        }
        let overlapping = conflicts.iter().filter(|conflict| conflict.overlaps(&workers));
        start_tick = overlapping.fold(start_tick, |tick, conflict| tick.max(conflict.requested_ceiling));
        // A start tick that is slightly ahead of the clock, or of the maximum lead, is waited for; unless the
        // reservation is this host's, made by a process that started at the same time.
        let lead_ms = layout.start_of(start_tick - 1) - now;
        let delays_ms = [lead_ms, lead_ms - guard.get_max_lead_ms()];
        if let Some(delay_ms) =
            delays_ms.into_iter().find(|delay_ms| (1..=config.get_handover_ms()).contains(delay_ms))
            && !is_replaced()
        {
            runtime.sleep(from_millis(delay_ms));
        }
        for predecessor in predecessors {
            let (unused_tick, its_clock) =
                (predecessor.get_unused_tick(positions), predecessor.get_latest_clock());
            if !is_leased {
                // Its record may be in another state directory, or deleted.
                (start_tick, latest_clock) = (start_tick.max(unused_tick), latest_clock.max(its_clock));
            } else if guard.check_rollback(|| now, its_clock, unused_tick).is_ok() {
                // Not needed for uniqueness, but the host's IDs keep increasing.
                start_tick = start_tick.max(unused_tick);
            }
        }

        let (holder, start_tick) = (runtime.random(), start_tick.min(guard.end_tick()));
        let header =
            LeaseHeader { holder, worker, width: config.width, start_tick, leased: is_leased.into() };
        let boot_time = clocks.map_or_else(|| runtime.read_boot_time().latest, |clocks| clocks.boot_time);
        Ok(SharedState::new(
            header,
            positions,
            latest_clock,
            boot_time,
            Predecessors { revocation_id, ..links },
        ))
    }

    /// Whether a new lease would find a worker.
    pub(super) fn has_free_worker(&self, store: &mut dyn Store, clocks: &Clocks) -> Result<bool> {
        let entries = self.records.read(store, self.context.config.workers.clone())?;
        Ok(self.pick_worker(&entries, &self.files.list_conflicts(self.context, &[])?, clocks).is_ok())
    }

    fn pick_worker(&self, entries: &Entries, conflicts: &[ConflictingLease], clocks: &Clocks) -> Result<u64> {
        let Context { config, runtime, .. } = self.context;
        let start_index =
            runtime.random_below((config.workers.end() - config.workers.start() + 1) / config.width);
        select_worker(config, entries, conflicts, (self.read_clock(Some(clocks)), clocks.store), start_index)
    }

    /// The wall clock. A step after the coordinator `verified` it must not get into the start tick.
    fn read_clock(&self, verified: Option<&Clocks>) -> UnixMs {
        let runtime = &self.context.runtime;
        let limit = verified
            .map_or(UnixMs(i64::MAX), |clocks| runtime.read_monotonic().to_wall(clocks.boot_time) + 1);
        limit.min(runtime.read_wall())
    }

    /// Fails if a term that starts above `entries` could issue no ID at `now`.
    fn check_start(&self, entries: &Entries, now: UnixMs) -> Result<()> {
        let Context { config, guard, positions, .. } = self.context;
        guard.check_layout_range(now.max(config.layout.start_of(Tick(0))))?;
        let latest = entries
            .values()
            .try_fold(now, |latest, entry| entry.lease.clone().map(|lease| latest.max(lease.ceiling)))?;
        match config.above.map(|above| (above, positions.get_tick(above as u64))) {
            Some((above, tick)) if tick > config.layout.tick_at(latest) => {
                Err(config.above_error(above, tick))
            }
            _ => Ok(()),
        }
    }

    /// Takes the holder out of the records that have a standby reservation from this boot, so that it cannot be
    /// extended again. Returns the write ID that those `entries` then have.
    fn revoke_standby(
        &self,
        store: &mut dyn Store,
        entries: &mut Entries,
        is_replaced: impl Fn() -> bool,
    ) -> Result<u64> {
        let Context { config, runtime, .. } = self.context;
        let (boot_hash, monotonic) = (self.files.boot_hash(), runtime.read_monotonic());
        let leases = entries.iter().filter_map(|(worker, entry)| Some((*worker, entry.lease.clone().ok()?)));
        let (workers, leases): (Vec<u64>, Vec<LeaseRecord>) = leases
            .filter(|(_, lease)| lease.get_bound(&config.layout, boot_hash, monotonic) < lease.ceiling)
            .unzip();
        let Some(first) = leases.first() else { return Ok(0) };
        if let Some(write_id) = first.write_id
            && leases.iter().all(|lease| lease.holder.is_none() && lease.write_id == first.write_id)
        {
            return Ok(write_id);
        }
        let write_id = runtime.random();
        let revoked = LeaseRecord {
            ceiling: leases.iter().map(|lease| lease.ceiling).max().unwrap_or_default(),
            latest_clock: leases.iter().map(|lease| lease.latest_clock).max().unwrap_or_default(),
            standby: leases.iter().filter_map(|lease| lease.standby).reduce(Standby::merge),
            write_id: Some(write_id),
            writer: self.files.describe_process(),
            ..LeaseRecord::default()
        };
        // The holder may be this host's new term, created by a process that started at the same time.
        if is_replaced() || !self.records.swap(store, workers.iter().copied(), entries, &revoked)? {
            return Err(self.records.contention_error(workers[0]));
        }
        for (_, entry) in entries.iter_mut().filter(|(worker, _)| workers.contains(worker)) {
            entry.lease = Ok(revoked.clone());
        }
        Ok(write_id)
    }

    /// Gives a term that conflicts with the static worker one reservation to show that it has stopped.
    fn wait_for_conflicts(
        &self,
        store: &mut dyn Store,
        entries: &Entries,
        known_keys: &[u64],
    ) -> Result<Vec<ConflictingLease>> {
        let Context { config, runtime, .. } = self.context;
        let (layout, workers) = (&config.layout, *config.workers.start()..config.workers.end() + 1);
        let mut max_wait_ms = (RESERVATION_MS + 2 * layout.tick_ms()).min(to_millis(config.timeout) / 2);
        loop {
            let mut conflicts = self.files.list_conflicts(self.context, known_keys)?;
            conflicts.retain(|conflict| conflict.overlaps(&workers));
            let now = runtime.read_wall();
            let get_remaining_ms =
                |conflict: &ConflictingLease| layout.start_of(conflict.requested_ceiling) - now;
            let remaining_ms = conflicts.iter().map(get_remaining_ms).max().unwrap_or(0);
            if (layout.tick_ms() + 1..=max_wait_ms).contains(&remaining_ms) {
                runtime.sleep(from_millis(remaining_ms));
                max_wait_ms = 0;
                continue;
            }
            // An orphan has stopped for certain, so if there is no time to wait for it, the term starts above it.
            let is_live = |conflict: &&ConflictingLease| {
                conflict.file_name.is_some() && get_remaining_ms(conflict) > layout.tick_ms()
            };
            if let Some(live) =
                conflicts.iter().filter(is_live).max_by_key(|conflict| conflict.requested_ceiling)
            {
                return Err(worker_in_use_error(
                    config,
                    &describe_conflict(config, live),
                    layout.start_of(live.requested_ceiling),
                ));
            }
            // If a conflicting term came or went since `entries` were read, its reservation would pass for a dead host's.
            if !conflicts.is_empty() {
                self.records.verify_unchanged(store, config.workers.clone(), entries)?;
            }
            return Ok(conflicts);
        }
    }
}

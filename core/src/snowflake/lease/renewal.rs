//! The lease protocol: raising a term's ceiling in the store, and lowering it after the term has ended.
//!
//! A term may write a worker's record if its host file last wrote it, or if the record's ceiling is not above
//! the term's start tick. So the terms of one worker cover disjoint time ranges, whatever their clocks say. A claim
//! is a first renewal, which any of the host's processes can carry out, and a lost reply is settled by the
//! next read.

use super::claim::TermPlanner;
use super::records::{Entries, Entry, LeaseRecord};
use super::standby::{Standby, get_extension_target};
use crate::Result;
use crate::logging::{self, Level};
use crate::snowflake::config::STANDBY_MS;
use crate::snowflake::context::Context;
use crate::snowflake::shared_state::SharedState;
use crate::store::Store;
use crate::store::record::SWAP_TRIES;
use crate::time::{Tick, UnixMs};

/// The ceiling to request, if a renewal is due.
#[inline(always)]
pub(crate) fn get_renewal_target(context: &Context, state: &SharedState, now: UnixMs) -> Option<Tick> {
    let Context { config, guard, .. } = context;
    let (layout, reservation_ms) = (&config.layout, config.reservation_ms());
    let (unused_tick, now_tick) = (state.get_unused_tick(&context.positions), layout.tick_at(now));
    let mut target = layout.tick_at(now + reservation_ms).max(now_tick + 2).max(unused_tick + 1);
    if unused_tick > now_tick + 1 {
        // IDs that are ahead of the clock need headroom too. They get only as much as they have used, or
        // each restart with a lost host file would add a whole reservation to the lead.
        let headroom = ((unused_tick - state.header().start_tick) / 2).min(reservation_ms / layout.tick_ms());
        target = target.max((unused_tick + headroom).min(layout.tick_at(now + guard.get_max_lead_ms())));
    }
    let (target, ceiling) = (target.min(guard.end_tick()), state.get_ceiling());
    let is_due = ceiling <= unused_tick.max(now_tick)
        || (target - ceiling) * layout.tick_ms() >= config.renewal_interval_ms();
    (target > ceiling && is_due).then_some(target)
}

pub(super) enum Renewal {
    Done,
    /// The term was fenced or a swap was lost, so the caller must read the state again.
    Stale,
    /// The term cannot continue, and must be released. The text describes a takeover.
    Lost(Option<String>),
    /// A clone of this host may be using the term, so it must end without a release. The text describes a
    /// renewal by the clone.
    Shared(Option<String>),
}

pub(super) struct Renewer<'a>(pub(super) TermPlanner<'a>);

impl Renewer<'_> {
    /// Without `is_active`, it renews only a static worker's standby reservation.
    pub(super) fn renew(
        &self,
        store: &mut dyn Store,
        state: &SharedState,
        is_active: bool,
    ) -> Result<Renewal> {
        let TermPlanner { context, files, records, skew } = &self.0;
        let (Context { config, runtime, positions, .. }, header, layout) =
            (*context, state.header(), &context.config.layout);
        let entries = self.read_entries(store, state)?;
        // A release fences before it writes, so this keeps a renewal from taking back what was released.
        if state.is_fenced() {
            return Ok(Renewal::Stale);
        }
        let mut own_records = Vec::new();
        for (worker, entry) in &entries {
            let lease = entry.lease.as_ref().map_err(Clone::clone)?;
            let is_superseded =
                lease.holder.is_none() && lease.write_id == Some(state.predecessors().revocation_id);
            if lease.holder == Some(header.holder) {
                if self.is_written_by_clone(state, lease) {
                    return Ok(Renewal::Shared(Some(format!(
                        "worker {worker} was renewed by a clone of this host, {}",
                        lease.writer
                    ))));
                }
                own_records.push(lease);
            } else if lease.ceiling > layout.start_of(header.start_tick) && !is_superseded {
                return Ok(Renewal::Lost(Some(format!(
                    "worker {worker} was taken over by {}",
                    lease.writer
                ))));
            }
        }

        let clock = runtime.read_boot_time();
        let (mut now, mut boot_time) = (clock.now, clock.latest);
        let needs_verification = context.log_forward_step(state, clock) && config.is_leased();
        if needs_verification {
            let clocks = skew.verify_clock_skew(context, store)?;
            (now, boot_time) = (clocks.host, clocks.boot_time);
            // If this is a restored snapshot, its original may still be running under the same ceiling.
            if state.is_confirmed()
                && layout.tick_at(now) < state.get_ceiling()
                && self.0.has_free_worker(store, &clocks)?
            {
                return Ok(Renewal::Shared(None));
            }
        }
        let target = get_renewal_target(context, state, now).filter(|_| is_active);
        let target = target.or_else(|| needs_verification.then(|| state.get_ceiling() + 1));
        let is_clear = match target {
            Some(target) => files.publish_requested_ceiling(context, state, target)?,
            None if context.is_standby_due(state, now) => files.is_linked(header)?,
            None => return Ok(Renewal::Done),
        };
        if !is_clear {
            return Ok(Renewal::Lost(None));
        }
        if state.is_confirmed() && (entries.len() as u64) < header.width {
            records.pin_layout(store, layout)?;
            let message = format!(
                "the record of worker {} is missing from its store, and is being written again; if the store was emptied, IDs may repeat",
                header.worker
            );
            logging::emit(Level::Error, message);
        }

        let active_ceiling = layout.start_of(target.unwrap_or_default().max(state.get_ceiling()));
        let mut lease = self.build_record(
            state,
            own_records.iter().fold(active_ceiling, |ceiling, old| ceiling.max(old.ceiling)),
        );
        lease.holder = Some(header.holder);
        lease.latest_clock = lease.latest_clock.max(target.map_or(UnixMs(0), |_| now));
        lease.write_id =
            Some(state.register_write(runtime.random(), own_records.first().and_then(|old| old.write_id)));
        if !config.is_leased() {
            lease.ceiling = lease.ceiling.max(now + STANDBY_MS);
            lease.standby = Some(self.build_standby(&own_records, active_ceiling, boot_time));
        }
        if !records.swap(store, header.workers(), &entries, &lease)? {
            return Ok(Renewal::Stale);
        }
        state.raise_recorded_ceiling(lease.ceiling);
        if target.is_some_and(|target| state.raise_ceiling(target) == header.start_tick) && config.is_leased()
        {
            let (worker, width, namespace) = (header.worker, header.width, &config.namespace);
            let message = format!(
                "leased worker {worker} (width={width}, namespace={namespace:?}) to {} from {now}",
                lease.writer
            );
            logging::emit(Level::Info, message);
        }
        if needs_verification {
            // A pool would go back to ticks that the original of a snapshot has used since.
            state.skip_to(positions.get_last(layout.tick_at(now).min(state.get_ceiling()) - 1));
        }
        state.set_boot_time(boot_time);
        context.metrics.renewals.increment();
        Ok(Renewal::Done)
    }

    /// Whether `lease` names the term's holder although its host file did not write it.
    fn is_written_by_clone(&self, state: &SharedState, lease: &LeaseRecord) -> bool {
        let config = &self.0.context.config;
        let is_unknown = match lease.write_id {
            Some(write_id) => !state.has_registered(write_id),
            // Release 0.1.0 registers no write, but it publishes the ceiling first.
            None => lease.ceiling > config.layout.start_of(state.get_requested_ceiling()),
        };
        // A record that is not ahead of the file is a stale read, which the swap detects.
        config.is_leased()
            && is_unknown
            && lease.ceiling > config.layout.start_of(state.get_ceiling()).max(state.get_recorded_ceiling())
    }

    fn build_standby(
        &self,
        own_records: &[&LeaseRecord],
        active_ceiling: UnixMs,
        boot_time: UnixMs,
    ) -> Standby {
        let TermPlanner { context, files, .. } = &self.0;
        let (boot_hash, monotonic) = (files.boot_hash(), context.runtime.read_monotonic());
        own_records.iter().fold(
            Standby { boot_hash, active_ceiling, boot_time, max_boot_time: boot_time },
            |standby, old| {
                let active_ceiling = old.get_bound(&context.config.layout, boot_hash, monotonic);
                let max_boot_time = old.standby.map_or(boot_time, |old| old.boot_time);
                standby.merge(Standby { active_ceiling, max_boot_time, ..standby })
            },
        )
    }

    /// Raises a static worker's ceiling slightly within its standby reservation, and returns whether a call can go on. It
    /// only reads the store.
    pub(super) fn extend(
        &self,
        connect: impl FnOnce() -> Result<Box<dyn Store>>,
        state: &SharedState,
    ) -> Result<bool> {
        let TermPlanner { context, files, .. } = &self.0;
        let (Context { config, runtime, guard, .. }, header) = (*context, state.header());
        // The clocks are read before the record, so that a successor's bound is read after them.
        let (monotonic, now, layout) = (runtime.read_monotonic(), runtime.read_wall(), &config.layout);
        let mut target = get_extension_target(layout, now)
            .min(layout.tick_at(state.get_recorded_ceiling()))
            .min(guard.end_tick());
        let min_target = state.get_ceiling().max(layout.tick_at(now)) + 1;
        if target < min_target || !state.is_confirmed() {
            // Another thread may have just extended it.
            return Ok(
                state.get_unused_tick(&context.positions).max(layout.tick_at(now)) < state.get_ceiling()
            );
        }
        let entries = self.read_entries(&mut *connect()?, state)?;
        for worker in header.workers() {
            let lease = entries.get(&worker).and_then(|entry| entry.lease.as_ref().ok());
            let Some((ceiling, standby)) = lease
                .filter(|lease| lease.holder == Some(header.holder))
                .and_then(|lease| Some((lease.ceiling, lease.standby?)))
            else {
                return Ok(false);
            };
            target = target
                .min(layout.tick_at(ceiling))
                .min(get_extension_target(layout, monotonic.to_wall(standby.boot_time)));
        }
        let is_extended = target >= min_target && files.publish_requested_ceiling(context, state, target)?;
        if is_extended {
            state.raise_ceiling(target);
        }
        Ok(is_extended)
    }

    /// Lowers the ceiling to what the fenced term used: in the records that are still its own, then in its file.
    pub(super) fn release_records(&self, store: &mut dyn Store, state: &SharedState) -> Result<()> {
        let TermPlanner { context, records, .. } = &self.0;
        let (header, positions) = (state.header(), &context.positions);
        // An overwritten file no longer shows which ticks it used, and a clone's does not show its original's.
        if !state.is_intact()
            || !state.is_consistent(positions)
            || state.is_invalidated()
            || context.has_unverified_step(state)
        {
            return Ok(());
        }
        let unused_tick = state.get_unused_tick(positions);
        let released = self.build_record(state, context.config.layout.start_of(unused_tick));
        // A first claim may still be in flight. Rewriting the record that it expects makes it fail.
        let is_claiming = !state.is_confirmed();
        let is_owned = |entry: Option<&Entry>| match entry.map(|entry| &entry.lease) {
            Some(Ok(old)) if old.holder == Some(header.holder) => !self.is_written_by_clone(state, old),
            Some(Ok(old)) => is_claiming && old.ceiling <= released.ceiling,
            Some(Err(_)) => false,
            None => is_claiming,
        };
        for _ in 0..SWAP_TRIES {
            let entries = self.read_entries(store, state)?;
            let mut workers = header.workers().filter(|worker| is_owned(entries.get(worker))).peekable();
            if workers.peek().is_none() || records.swap(store, workers, &entries, &released)? {
                state.lower_requested_ceiling(unused_tick);
                return Ok(());
            }
        }
        Err(records.contention_error(header.worker))
    }

    fn read_entries(&self, store: &mut dyn Store, state: &SharedState) -> Result<Entries> {
        let workers = state.header().workers();
        self.0.records.read(store, workers.start..=workers.end - 1)
    }

    fn build_record(&self, state: &SharedState, ceiling: UnixMs) -> LeaseRecord {
        LeaseRecord {
            ceiling,
            latest_clock: state.get_latest_clock(),
            writer: self.0.files.describe_process(),
            ..LeaseRecord::default()
        }
    }
}

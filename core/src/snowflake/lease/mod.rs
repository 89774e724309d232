//! A host's lease on its workers. A static worker is a short lease from the state directory.

mod claim;
pub(crate) mod host_files;
pub(crate) mod maintenance;
pub(crate) mod records;
mod renewal;
mod selection;
mod standby;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use claim::{SkewVerifier, TermPlanner};
use host_files::HostFiles;
use records::WorkerRecords;
pub(crate) use renewal::get_renewal_target;
use renewal::{Renewal, Renewer};

use super::context::Context;
use super::host_directory::HostDirectory;
use super::shared_state::{Predecessors, SharedState};
use crate::error::{ErrorKind, Result};
use crate::logging::{self, Level};
use crate::store::Store;
use crate::store::client::clock_skew::{Clocks, MAX_SKEW_MS};
use crate::store::client::retry::{RetryLoop, StoreTask};
use crate::store::client::{Priority, Services, StoreClient};
use crate::store::record::SWAP_TRIES;
use crate::sync::{AtomicBool, AtomicI64, AtomicU64};
use crate::sys::fork::PerProcess;
use crate::sys::mmap::Mapped;
use crate::time::{MonotonicNs, UnixMs};

const ROLLBACK_CHECK_INTERVAL_NS: i64 = 1_000_000_000;

/// A connection that is opened when first needed. It is never pooled, so a fleet holds no idle ones.
struct LazyConnection<'a> {
    client: &'a StoreClient,
    connection: Option<Box<dyn Store>>,
}

impl LazyConnection<'_> {
    fn get_store(&mut self) -> Result<&mut dyn Store> {
        let connection = self.connection.take().map_or_else(|| self.client.connect(), Ok)?;
        Ok(&mut **self.connection.insert(connection))
    }
}

#[derive(Default)]
struct ProcessState {
    retry_loop: RetryLoop,
    /// A caller needs a term, so the retry loop may create one and not only renew.
    lease_requested: AtomicBool,
    /// Renewal timers that are running or starting. With none, nothing allocates, and nothing would drop a lock.
    timer_count: AtomicU64,
    /// Until when the last verdict stands that a rollback must be waited out.
    next_rollback_check_ns: AtomicI64,
}

/// Decides whether to join, create, renew or release the host's term.
pub(crate) struct LeaseManager {
    context: Arc<Context>,
    client: StoreClient,
    files: HostFiles,
    records: WorkerRecords,
    skew: SkewVerifier,
    process: PerProcess<ProcessState>,
}

impl StoreTask for LeaseManager {
    fn client(&self) -> &StoreClient {
        &self.client
    }

    fn retry_loop(&self) -> &RetryLoop {
        &self.process.get().retry_loop
    }

    fn attempt(&self) -> Result<()> {
        let mut connection = LazyConnection { client: &self.client, connection: None };
        let result = self.ensure_lease(&mut connection);
        // Notify waiters before dropping `connection`, because closing it can block.
        self.retry_loop().notify_waiters();
        // The retry loop logs outages.
        if let Some(error) =
            result.as_ref().err().filter(|e| e.kind() != ErrorKind::StoreUnavailable || !e.is_retryable())
            && self.context.term.get_live().is_some_and(|term| term.state().is_confirmed())
        {
            self.client.warn(|| format!("cannot renew the worker: {error}"));
        }
        result
    }
}

impl LeaseManager {
    pub(crate) fn new(
        context: Arc<Context>,
        services: Services,
        directory: Box<dyn HostDirectory>,
    ) -> Result<Self> {
        let config = &context.config;
        Ok(Self {
            client: StoreClient::new(services, config.get_record_store()?, config.timeout, Priority::Lease),
            files: HostFiles::new(config, directory),
            records: WorkerRecords::new(&config.namespace),
            skew: SkewVerifier::default(),
            process: PerProcess::new(),
            context,
        })
    }

    pub(crate) fn files(&self) -> &HostFiles {
        &self.files
    }

    pub(crate) fn get_skewed_store_clock(&self) -> Option<UnixMs> {
        self.skew.get_skewed_store_clock()
    }

    pub(crate) fn request_lease(&self) {
        self.process.get().lease_requested.store(true, SeqCst);
    }

    /// Joins the host's term if it is live, and returns whether the process has a live term. Callers do this
    /// themselves, since the retry loop may be blocked on a store that the host no longer needs.
    pub(crate) fn join(&self) -> bool {
        // If the file cannot be opened or is damaged, the retry loop handles it.
        if let Ok(Some(state)) = self.open_file()
            && !state.is_fenced()
            && state.is_consistent(&self.context.positions)
        {
            self.adopt(state);
        }
        self.context.term.get_live().is_some()
    }

    pub(crate) fn adjust_timer_count(&self, delta: i64) {
        self.process.get().timer_count.fetch_add(delta.cast_unsigned(), SeqCst);
    }

    /// Takes the term's lock. A static term whose file was removed before that was invisible, and ends.
    pub(crate) fn lock_term(&self, state: &SharedState) {
        self.files.lock(state);
        if !self.context.config.is_leased() && matches!(self.files.is_linked(state.header()), Ok(false)) {
            state.fence();
        }
    }

    /// Raises a static worker's ceiling on the caller's thread, if that needs no write.
    pub(crate) fn try_extend(&self) -> bool {
        let term = self.context.term.get_live().filter(|_| !self.context.config.is_leased());
        // The retry loop meets any error too, and reports it.
        term.is_some_and(|term| {
            self.renewer().extend(|| self.client.connect_local(), term.state()).unwrap_or(false)
        })
    }

    /// Whether the coordinator should be asked again if this host may leave a worker whose IDs are in the future.
    pub(crate) fn is_rollback_check_due(&self) -> bool {
        self.context.runtime.read_monotonic()
            >= MonotonicNs(self.process.get().next_rollback_check_ns.load(SeqCst))
    }

    /// Whether an attempt would use the store. A term that `is_active` keeps its ceiling ahead of the clock.
    pub(crate) fn is_work_due(&self, state: &SharedState, is_active: bool) -> bool {
        let now = self.context.runtime.read_wall();
        is_active && get_renewal_target(&self.context, state, now).is_some()
            || self.context.is_standby_due(state, now)
            || self.context.has_unverified_step(state)
            || self.needs_rollback_check(state)
    }

    /// Ends the host's term, and returns its first worker if it was live.
    pub(crate) fn release(self: &Arc<Self>) -> Result<Option<u64>> {
        self.process.get().lease_requested.store(false, SeqCst);
        // These are one file, unless the process's own has been unlinked.
        let linked = self.open_file()?.filter(|state| state.is_consistent(&self.context.positions));
        let own = self.context.term.get();
        let linked =
            linked.filter(|state| own.as_ref().is_none_or(|own| own.state().header() != state.header()));
        let states: Vec<&SharedState> = own.iter().map(|own| own.state()).chain(linked.as_deref()).collect();
        if states.is_empty() {
            return Ok(None);
        }
        let mut worker = None;
        for state in states {
            if state.fence() {
                worker = Some(state.header().worker);
            }
            self.files.unlock(state.header());
        }
        let manager = Arc::clone(self);
        self.client.execute_with_timeout(move |store| {
            let mut states = own.iter().map(|own| own.state()).chain(linked.as_deref());
            states.try_for_each(|state| manager.renewer().release_records(store, state))
        })?;
        Ok(worker)
    }

    /// Releases the term and removes its file in the background, unless another process uses it.
    pub(crate) fn dispose(self: &Arc<Self>) {
        let (manager, Some(term)) = (Arc::clone(self), self.context.term.get()) else { return };
        let job = move || {
            let (Self { context, files, client, .. }, state) = (&*manager, term.state());
            files.unlock(state.header());
            let is_ahead = || {
                state.get_unused_tick(&context.positions)
                    > context.config.layout.tick_at(context.runtime.read_wall()) + 1
            };
            if !files.is_locked(files.file_name(), state.get_lock_key()) && !is_ahead() {
                state.fence();
                let released = client.execute(|store| manager.renewer().release_records(store, state));
                if released.and_then(|()| files.is_linked(state.header())).is_ok_and(|is_linked| is_linked) {
                    files.remove_file();
                }
            }
        };
        _ = self.client.submit(0, Box::new(job));
    }

    fn open_file(&self) -> Result<Option<Mapped<SharedState>>> {
        self.files.open(self.files.file_name())
    }

    fn planner(&self) -> TermPlanner<'_> {
        TermPlanner { context: &self.context, files: &self.files, records: &self.records, skew: &self.skew }
    }

    fn renewer(&self) -> Renewer<'_> {
        Renewer(self.planner())
    }

    fn adopt(&self, state: Mapped<SharedState>) {
        // Callers may allocate as soon as the term is current, so it is locked first.
        if self.context.term.get_live().is_none() {
            if self.context.config.is_leased() || self.process.get().timer_count.load(SeqCst) > 0 {
                self.lock_term(&state);
            }
            self.context.term.adopt(&self.files.create_term(&self.context, state));
        }
    }

    fn needs_rollback_check(&self, state: &SharedState) -> bool {
        let context = &self.context;
        context.config.is_leased()
            && context
                .check_rollback(state, || context.runtime.read_wall())
                .is_err_and(|error| error.kind() == ErrorKind::ClockMovedBack)
            && self.is_rollback_check_due()
    }

    /// Ends a lease whose IDs are in the future by the coordinator's clock too, if another worker is free.
    fn check_rollback(&self, store: &mut dyn Store, state: &SharedState) -> Result<Renewal> {
        let clocks = Clocks::read(&**self.client.runtime(), store)?;
        let is_clock_correct = (clocks.store - clocks.host).abs() <= MAX_SKEW_MS
            && self.context.check_rollback(state, || clocks.store).is_err();
        if is_clock_correct && self.planner().has_free_worker(store, &clocks)? {
            return Ok(Renewal::Lost(Some(format!(
                "worker {} has IDs from a clock that was ahead",
                state.header().worker
            ))));
        }
        let next_check = self.context.runtime.read_monotonic() + ROLLBACK_CHECK_INTERVAL_NS;
        self.process.get().next_rollback_check_ns.store(next_check.0, SeqCst);
        Ok(Renewal::Stale)
    }

    /// Renews the term if that is due; and finds or creates one if there is none and a caller needs it.
    fn ensure_lease(&self, connection: &mut LazyConnection) -> Result<()> {
        let (lease_requested, Context { config, runtime, term, .. }) =
            (&self.process.get().lease_requested, &*self.context);
        for _ in 0..SWAP_TRIES {
            let Some(term) = term.get_live() else {
                if !lease_requested.load(SeqCst) {
                    return Ok(());
                }
                self.open_term(connection)?;
                continue;
            };
            let state = term.state();
            let is_active = lease_requested.load(SeqCst)
                || !state.is_confirmed()
                || !config.is_idle(runtime.read_wall(), state.get_latest_clock());
            let renewal = match () {
                () if self.needs_rollback_check(state) => {
                    self.check_rollback(connection.get_store()?, state)?
                }
                () if self.is_work_due(state, is_active) => {
                    self.renewer().renew(connection.get_store()?, state, is_active)?
                }
                () => Renewal::Done,
            };
            match renewal {
                Renewal::Done => {
                    lease_requested.store(false, SeqCst);
                    return Ok(());
                }
                // Another of the host's processes is writing, and on a slow disk a retry would only compete with it.
                Renewal::Stale
                    if !config.is_leased() && state.is_confirmed() && !lease_requested.load(SeqCst) =>
                {
                    return Ok(());
                }
                Renewal::Stale => {}
                Renewal::Lost(cause) => {
                    self.end_term(state, state.fence() && is_active, Level::Warn, cause);
                    self.renewer().release_records(connection.get_store()?, state)?;
                }
                Renewal::Shared(cause) => self.end_term(state, state.invalidate(), Level::Error, cause),
            }
        }
        Err(self.records.contention_error(*config.workers.start()))
    }

    /// The process that fences a term in use is responsible for its successor.
    fn end_term(&self, state: &SharedState, is_responsible: bool, level: Level, cause: Option<String>) {
        self.files.unlock(state.header());
        if !is_responsible {
            return;
        }
        self.request_lease();
        if let Some(cause) = cause.filter(|_| state.is_confirmed()) {
            let (leases_lost, message) =
                (&self.context.metrics.leases_lost, format!("{cause}; leasing again"));
            if level == Level::Error {
                leases_lost.increment();
                logging::emit(level, message);
            } else {
                leases_lost.increment_and_warn(|| message);
            }
        }
    }

    /// Joins the term in the host file, or replaces the file if that term has ended.
    fn open_term(&self, connection: &mut LazyConnection) -> Result<()> {
        let linked = self.open_file()?;
        if let Some(damaged) = linked.as_ref().filter(|state| !state.is_consistent(&self.context.positions)) {
            damaged.invalidate();
        }
        let adds_file = linked.is_none();
        let state = match linked {
            Some(state) if !state.is_fenced() => Some(state),
            fenced => self.replace_term(connection.get_store()?, fenced.as_deref())?,
        };
        if let Some(state) = state {
            self.adopt(state);
            self.retry_loop().notify_waiters();
            if adds_file {
                // A file that cannot be removed does no harm to this term.
                _ = self.files.remove_dead_files(&self.context);
            }
        }
        Ok(())
    }

    fn replace_term(
        &self,
        store: &mut dyn Store,
        fenced: Option<&SharedState>,
    ) -> Result<Option<Mapped<SharedState>>> {
        let own = self.context.term.get();
        let mut predecessors: Vec<&SharedState> =
            fenced.into_iter().chain(own.iter().map(|own| own.state())).collect();
        // A caller may have joined a live term meanwhile.
        predecessors.retain(|state| state.is_fenced());
        predecessors.iter().for_each(|state| self.files.unlock(state.header()));
        predecessors.retain(|state| !state.is_invalidated() && state.is_intact());
        predecessors.dedup_by_key(|state| state.header().holder);
        // Whoever fenced them may not have released them, and the new term would start above an unused ceiling.
        for state in &predecessors {
            self.renewer().release_records(store, state)?;
        }
        let fenced_holder = fenced.map(|state| state.header().holder);
        let (links, lock_key) = match predecessors.first() {
            Some(first) if fenced_holder == Some(first.header().holder) => {
                (first.continue_lineage(), first.get_lock_key())
            }
            // A later term of the lineage has the same lock key, and may be live although its file is unlinked.
            Some(first) if first.is_last_in_lineage() => {
                (Predecessors { removed_lock_key: first.get_lock_key(), ..Predecessors::default() }, 0)
            }
            _ => (Predecessors::default(), 0),
        };
        let is_replaced = || {
            let linked = self.open_file().ok().flatten();
            linked.is_some_and(|state| Some(state.header().holder) != fenced_holder)
        };
        let known_keys = [lock_key, links.removed_lock_key];
        match self.planner().plan_term(store, &predecessors, links, &known_keys, is_replaced) {
            Ok(state) => self.files.replace(fenced_holder, state),
            // The blocking claim may be this host's, made by a process that started at the same time.
            Err(_) if self.join() || is_replaced() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

//! Runs a task on a background thread, one attempt at a time.
//!
//! The loop retries through an outage, and holds no thread between attempts. Once it has run for `timeout`,
//! callers fail at once instead of each waiting in turn.

use std::sync::Arc;

use super::StoreClient;
use super::executor::Priority;
use crate::error::{Error, ErrorKind, Result, catch_panic, error};
use crate::id_source::Wait;
use crate::sync::Mutex;
use crate::sys::futex::Signal;
use crate::time::{MonotonicNs, from_nanos, to_nanos};

/// Retries end when no caller has requested the task for this long.
const ABANDON_NS: i64 = 30_000_000_000;
/// A refusal by the store is repeated to callers for this long before the store is asked again.
const ERROR_CACHE_NS: i64 = 100_000_000;
/// A waiting caller checks again this often, since another process may have done the work.
const RECHECK_NS: i64 = 20_000_000;

/// Work that needs a store.
pub(crate) trait StoreTask: Send + Sync + 'static {
    fn client(&self) -> &StoreClient;
    /// This process's retry loop for the task.
    fn retry_loop(&self) -> &RetryLoop;
    /// Does what is due now, which may be nothing.
    fn attempt(&self) -> Result<()>;
}

pub(super) type SharedTask = Arc<dyn StoreTask>;

#[derive(Default)]
pub(crate) struct RetryLoop {
    state: Mutex<State>,
    changed: Signal,
}

#[derive(Default)]
struct State {
    running_since: Option<MonotonicNs>,
    requested_at: MonotonicNs,
    /// A caller requested the task after the running attempt began, so the attempt may have missed its need.
    needs_rerun: bool,
    /// Why the last attempt failed or could not start, until one succeeds.
    error: Option<Error>,
    /// When the loop ended on that error.
    failed_at: Option<MonotonicNs>,
    is_reported: bool,
}

impl RetryLoop {
    /// Read this before checking whether to wait, and pass it to [`TaskWaiter::wait_for`].
    pub(crate) fn get_change_count(&self) -> u32 {
        self.changed.count()
    }

    pub(crate) fn is_running(&self) -> bool {
        self.state.lock().running_since.is_some()
    }

    pub(crate) fn notify_waiters(&self) {
        self.changed.notify();
    }
}

/// The error of the last attempt, or a timeout. It also retries a failed task, since a service that a health
/// check has taken out of rotation makes no call that would. If the next call `needs_store`, it starts the task in
/// any case, which shows whether a thread can be started.
pub(crate) fn get_last_error<T: StoreTask>(task: &Arc<T>, needs_store: bool) -> Option<Error> {
    let client = task.client();
    let now = client.runtime().read_monotonic();
    let state = task.retry_loop().state.lock();
    let is_overdue = state.running_since.is_some_and(|since| now - since > to_nanos(client.timeout));
    let error = state.error.clone().or_else(|| is_overdue.then(|| timeout_error(client)));
    let can_retry = state.failed_at.is_none_or(|failed_at| now - failed_at >= ERROR_CACHE_NS);
    drop(state);
    if (error.is_some() || needs_store) && can_retry { start(task).err().or(error) } else { error }
}

/// Fails if another task has been failing on this store for `timeout`, and still is.
pub(super) fn check_known_outage(client: &StoreClient) -> Result<()> {
    let Some(probe) = client.with_store_state(|store| store.outage_probe.clone()) else { return Ok(()) };
    let now = client.runtime().read_monotonic();
    let mut state = probe.retry_loop().state.lock();
    if state.running_since.is_none_or(|since| now - since < to_nanos(client.timeout)) {
        return Ok(());
    }
    state.requested_at = now;
    Err(get_outage_error(client, &state))
}

fn get_outage_error(client: &StoreClient, state: &State) -> Error {
    let error = state.error.clone().filter(|error| error.kind() == ErrorKind::StoreUnavailable);
    error.unwrap_or_else(|| timeout_error(client))
}

fn timeout_error(client: &StoreClient) -> Error {
    let StoreClient { url, timeout, .. } = client;
    error!(StoreUnavailable, "{url} did not answer within {timeout:?}; check it and the network, then retry")
}

/// Keeps a counter's task retrying after its callers have left, so that opening another can fail fast.
fn record_outage(task: SharedTask) {
    if task.client().priority != Priority::Lease {
        let replaced = task.client().with_store_state(|store| store.outage_probe.replace(Arc::clone(&task)));
        drop(replaced);
    }
}

fn get_task_id<T: ?Sized>(task: &Arc<T>) -> usize {
    Arc::as_ptr(task).addr()
}

/// Runs the task in the background.
pub(crate) fn start<T: StoreTask>(task: &Arc<T>) -> Result<()> {
    let now = task.client().runtime().read_monotonic();
    let mut state = task.retry_loop().state.lock();
    (state.requested_at, state.needs_rerun) = (now, true);
    if state.running_since.is_some() {
        return Ok(());
    }
    (state.running_since, state.failed_at) = (Some(now), None);
    drop(state);
    submit(Arc::clone(task) as _)
}

fn submit(task: SharedTask) -> Result<()> {
    let (client, weak_task) = (task.client().clone(), Arc::downgrade(&task));
    client.submit(get_task_id(&task), Box::new(move || run_attempt(task))).inspect_err(|error| {
        if let Some(task) = weak_task.upgrade() {
            abort(&task, error);
        }
    })
}

/// Ends a loop for which no thread can be started.
fn abort(task: &SharedTask, error: &Error) {
    let mut state = task.retry_loop().state.lock();
    (state.running_since, state.error) = (None, Some(error.clone()));
}

fn run_attempt(task: SharedTask) {
    let (client, retry_loop) = (task.client(), task.retry_loop());
    // If its owner dropped it while it was queued, nobody wants the result.
    if Arc::strong_count(&task) == 1 {
        return;
    }
    retry_loop.state.lock().needs_rerun = false;
    let error = catch_panic(|| task.attempt()).err();
    let now = client.runtime().read_monotonic();

    let mut state = retry_loop.state.lock();
    let elapsed_ns = now - state.running_since.unwrap_or(now);
    let is_transient =
        error.as_ref().is_some_and(|e| e.kind() == ErrorKind::StoreUnavailable && e.is_retryable());
    match &error {
        None => state.running_since = state.needs_rerun.then_some(now),
        Some(_) if is_transient && now - state.requested_at < ABANDON_NS => {}
        Some(_) => (state.running_since, state.failed_at, state.is_reported) = (None, Some(now), false),
    }
    state.error.clone_from(&error);
    let has_ended = state.running_since.is_none();
    drop(state);

    // A dropped connection or a lost race is resolved by the next attempt, and is not worth a warning.
    if let Some(error) = error.as_ref().filter(|_| is_transient && elapsed_ns > ERROR_CACHE_NS) {
        client.warn(|| format!("{error} (retrying in the background)"));
    }
    retry_loop.notify_waiters();
    if has_ended {
        drop(client.with_store_state(|store| store.outage_probe.take_if(|probe| Arc::ptr_eq(probe, &task))));
    } else if error.is_none() {
        _ = submit(task);
    } else {
        if elapsed_ns >= to_nanos(client.timeout) {
            record_outage(Arc::clone(&task));
        }
        let backoff_ns = (elapsed_ns / 4).clamp(2_000_000, 400_000_000);
        let delay = from_nanos(backoff_ns / 2 + client.runtime().random_below(backoff_ns as u64) as i64);
        let retried = Arc::clone(&task);
        if let Err(error) = client.runtime().schedule(delay, Box::new(move || _ = submit(retried))) {
            abort(&task, &error);
        }
    }
}

/// One caller's wait for a task.
pub(crate) struct TaskWaiter {
    wait: Wait,
    started_at: Option<MonotonicNs>,
}

impl TaskWaiter {
    pub(crate) fn new(wait: Wait) -> Self {
        Self { wait, started_at: None }
    }

    /// Starts the task and, if the caller can wait, waits for a change since `seen_count`.
    /// Fails if the task did, or if the call or the task has lasted `timeout`.
    pub(crate) fn wait_for<T: StoreTask>(&mut self, task: &Arc<T>, seen_count: u32) -> Result<()> {
        let (client, retry_loop) = (task.client(), task.retry_loop());
        let (now, timeout_ns) = (client.runtime().read_monotonic(), to_nanos(client.timeout));
        let started_at = *self.started_at.get_or_insert(now);
        // Time in the queue behind other prefetches says nothing about the store.
        let was_only_queued = client.promote(get_task_id(task)) && check_known_outage(client).is_ok();

        let mut state = retry_loop.state.lock();
        if let (Some(failed_at), Some(error)) = (state.failed_at, state.error.clone()) {
            use ErrorKind::{ClockSkew, StoreUnavailable};
            let is_cached =
                matches!(error.kind(), StoreUnavailable | ClockSkew) && now - failed_at < ERROR_CACHE_NS;
            // A caller that cannot wait gets the error on a later call.
            let is_unreported = self.wait == Wait::No && !state.is_reported && now - failed_at < timeout_ns;
            if failed_at >= started_at || is_cached || is_unreported {
                state.is_reported = true;
                return Err(error);
            }
        }
        if was_only_queued && state.error.is_none() {
            state.running_since = state.running_since.and(Some(now));
        }
        let since = state.running_since.map_or(started_at, |since| since.min(started_at));
        let remaining_ns = since + timeout_ns - now;
        let outage_error = (remaining_ns <= 0).then(|| get_outage_error(client, &state));
        drop(state);

        start(task)?;
        if let Some(error) = outage_error {
            record_outage(Arc::clone(task) as _);
            return Err(error);
        }
        if self.wait == Wait::Yes {
            client.promote(get_task_id(task));
            client.runtime().wait(&retry_loop.changed, seen_count, from_nanos(remaining_ns.min(RECHECK_NS)));
        }
        Ok(())
    }
}

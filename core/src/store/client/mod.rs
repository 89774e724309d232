//! How generators reach a store: on a background thread, with retries and pooled connections.
//!
//! A socket's timeout covers one read and a name lookup has none, so a caller's deadline can only be a wait
//! for another thread.

pub(crate) mod clock_skew;
mod connection_pool;
mod executor;
pub(crate) mod retry;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use connection_pool::Connector;
use connection_pool::PooledConnector;
pub(crate) use connection_pool::close_idle_connections;
pub(crate) use executor::Priority;
use executor::{Executor, StoreState};
use once_cell::race::OnceBox;
use retry::{RetryLoop, SharedTask, StoreTask, TaskWaiter};

use crate::Result;
use crate::id_source::Wait;
use crate::runtime::{Job, OsRuntime, Runtime};
use crate::store::{Store, StoreUrl};
use crate::sync::Mutex;

/// What a process provides to its generators. The simulator supplies its own.
#[derive(Clone)]
pub(crate) struct Services {
    pub(crate) runtime: Arc<dyn Runtime>,
    connector: Arc<dyn Connector>,
    executor: Arc<Executor<SharedTask>>,
}

impl Services {
    pub(crate) fn new(runtime: Arc<dyn Runtime>, connector: Arc<dyn Connector>) -> Self {
        Self { runtime, connector, executor: Arc::new(Executor::new()) }
    }

    pub(crate) fn from_os() -> Self {
        static SERVICES: OnceBox<Services> = OnceBox::new();
        SERVICES.get_or_init(|| Box::new(Self::new(Arc::new(OsRuntime), Arc::new(PooledConnector)))).clone()
    }
}

#[derive(Clone)]
pub(crate) struct StoreClient {
    services: Services,
    pub(crate) url: Arc<StoreUrl>,
    pub(crate) timeout: Duration,
    /// Equal for all clients of one store.
    store_id: Arc<str>,
    priority: Priority,
}

impl StoreClient {
    pub(crate) fn new(services: Services, url: StoreUrl, timeout: Duration, priority: Priority) -> Self {
        Self { services, store_id: url.identity().into(), url: Arc::new(url), timeout, priority }
    }

    pub(crate) fn runtime(&self) -> &Arc<dyn Runtime> {
        &self.services.runtime
    }

    pub(crate) fn connect(&self) -> Result<Box<dyn Store>> {
        self.services.connector.connect(&self.url, self.timeout)
    }

    pub(crate) fn connect_local(&self) -> Result<Box<dyn Store>> {
        self.services.connector.connect_local(&self.url, self.timeout)
    }

    /// Logs a warning, rate-limited for the whole store.
    pub(crate) fn warn(&self, message: impl FnOnce() -> String) {
        self.with_store_state(|store| Arc::clone(&store.logger)).warn(message);
    }

    fn with_store_state<T>(&self, access: impl FnOnce(&mut StoreState<SharedTask>) -> T) -> T {
        self.services.executor.with_store(&self.store_id, access)
    }

    /// Runs `job` on one of the store's threads.
    pub(crate) fn submit(&self, task_id: usize, job: Job) -> Result<()> {
        self.services.executor.submit(&**self.runtime(), &self.store_id, (task_id, self.priority), job)
    }

    fn promote(&self, task_id: usize) -> bool {
        self.priority == Priority::Prefetch && self.services.executor.promote(&self.store_id, task_id)
    }

    /// Runs `operation` on this thread, and returns the connection to the pool if it succeeded.
    pub(crate) fn execute<T>(&self, operation: impl FnOnce(&mut dyn Store) -> Result<T>) -> Result<T> {
        let mut connection = self.connect()?;
        let output = operation(&mut *connection)?;
        self.services.connector.return_connection(&self.url, self.timeout, connection);
        drop(self.with_store_state(|store| store.outage_probe.take()));
        Ok(output)
    }

    /// Runs `operation` in a retry loop, and waits up to `timeout` for its output.
    pub(crate) fn execute_with_timeout<T: Send + 'static>(
        &self,
        operation: impl Fn(&mut dyn Store) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        if self.priority != Priority::Lease {
            retry::check_known_outage(self)?;
        }
        let (retry_loop, progress) = (RetryLoop::default(), Mutex::default());
        let task = Arc::new(SingleOperation { client: self.clone(), retry_loop, operation, progress });
        let mut waiter = TaskWaiter::new(Wait::Yes);
        loop {
            let seen_count = task.retry_loop.get_change_count();
            if let Some(output) = task.progress.lock().output.take() {
                return Ok(output);
            }
            waiter.wait_for(&task, seen_count)?;
        }
    }
}

/// A task that succeeds once.
struct SingleOperation<T, F> {
    client: StoreClient,
    retry_loop: RetryLoop,
    operation: F,
    progress: Mutex<Progress<T>>,
}

struct Progress<T> {
    is_done: bool,
    output: Option<T>,
}

impl<T> Default for Progress<T> {
    fn default() -> Self {
        Self { is_done: false, output: None }
    }
}

impl<T: Send + 'static, F: Fn(&mut dyn Store) -> Result<T> + Send + Sync + 'static> StoreTask
    for SingleOperation<T, F>
{
    fn client(&self) -> &StoreClient {
        &self.client
    }

    fn retry_loop(&self) -> &RetryLoop {
        &self.retry_loop
    }

    fn attempt(&self) -> Result<()> {
        if !self.progress.lock().is_done {
            let output = Some(self.client.execute(&self.operation)?);
            *self.progress.lock() = Progress { is_done: true, output };
        }
        Ok(())
    }
}

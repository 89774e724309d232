//! Connections between two uses. They are shared by a process's generators and soon closed, since
//! servers limit how many a machine may hold.

use std::time::Duration;

use crate::Result;
use crate::runtime::{OsRuntime, Runtime};
use crate::store::{Scheme, Store, StoreUrl};
use crate::sync::Mutex;
use crate::sys::clock::read_monotonic;
use crate::sys::fork::PerProcess;
use crate::time::{MonotonicNs, to_nanos};

const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

struct IdleConnection {
    url: StoreUrl,
    timeout: Duration,
    since: MonotonicNs,
    connection: Box<dyn Store>,
}

#[derive(Default)]
struct ConnectionPool {
    idle: Vec<IdleConnection>,
    is_sweep_scheduled: bool,
}

static POOL: PerProcess<Mutex<ConnectionPool>> = PerProcess::new();

pub(crate) trait Connector: Send + Sync {
    fn connect(&self, url: &StoreUrl, timeout: Duration) -> Result<Box<dyn Store>>;
    /// Opens a file store, only to read records that are in the page cache.
    fn connect_local(&self, url: &StoreUrl, timeout: Duration) -> Result<Box<dyn Store>> {
        self.connect(url, timeout)
    }
    /// Takes back a healthy connection, for `connect` to reuse.
    fn return_connection(&self, _: &StoreUrl, _: Duration, _: Box<dyn Store>) {}
}

pub(super) struct PooledConnector;

impl Connector for PooledConnector {
    fn connect(&self, url: &StoreUrl, timeout: Duration) -> Result<Box<dyn Store>> {
        if url.scheme == Scheme::File {
            return crate::store::connect(url, timeout);
        }
        let mut pool = POOL.get().lock();
        if let Some(index) = pool.idle.iter().rposition(|idle| idle.url == *url && idle.timeout == timeout) {
            return Ok(pool.idle.remove(index).connection);
        }
        // A new connection replaces the store's idle ones, so there are never more than the store has threads.
        let store_id = url.identity();
        let replaced: Vec<_> = pool.idle.extract_if(.., |idle| idle.url.identity() == store_id).collect();
        drop((pool, replaced));
        crate::store::connect(url, timeout)
    }

    fn return_connection(&self, url: &StoreUrl, timeout: Duration, connection: Box<dyn Store>) {
        if url.scheme != Scheme::File {
            let mut pool = POOL.get().lock();
            pool.idle.push(IdleConnection { url: url.clone(), timeout, since: read_monotonic(), connection });
            schedule_sweep(&mut pool);
        }
    }
}

fn schedule_sweep(pool: &mut ConnectionPool) {
    if !pool.is_sweep_scheduled && !pool.idle.is_empty() {
        pool.is_sweep_scheduled = OsRuntime.schedule(IDLE_TIMEOUT / 2, Box::new(sweep)).is_ok();
    }
}

fn sweep() {
    let mut pool = POOL.get().lock();
    let cutoff = read_monotonic() - to_nanos(IDLE_TIMEOUT);
    let stale: Vec<IdleConnection> = pool.idle.extract_if(.., |idle| idle.since < cutoff).collect();
    pool.is_sweep_scheduled = false;
    schedule_sweep(&mut pool);
    drop(pool);
    if !stale.is_empty() {
        // Closing a connection can block, and the timer's thread must not.
        _ = OsRuntime.spawn(Box::new(|| drop(stale)));
    }
}

pub(crate) fn close_idle_connections() {
    let idle = std::mem::take(&mut POOL.get().lock().idle);
    drop(idle);
}

//! Connections to the simulated stores, which lose, delay and reorder what the plan lets them.

use super::faults::Fault;
use super::machine::true_wall_ns;
use super::memory::Table;
use super::rng::{self, one_in};
use super::scheduler::{self, MS, now_ns};
use super::world::{self, trace};
use crate::Result;
use crate::error::error;
use crate::store::{CountersAsRecords, Key, Record, RecordStore, Store};

/// The latest that a request lands after it was sent.
pub(super) const MAX_LATENCY_NS: i64 = 400 * MS;
/// What owns a request in flight, which outlives its sender.
pub(super) const NETWORK_PROCESS: usize = usize::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum StoreId {
    Server,
    /// The state directory of a machine, by its index.
    Disk(usize, u32),
}

#[derive(Default)]
pub(super) struct Storage {
    pub(super) table: Table,
    /// Later writes can be read, but do not survive a loss of power.
    pub(super) synced: i64,
}

/// A time when a machine cannot reach its stores.
#[derive(Clone, Copy, Default)]
pub(super) struct Outage {
    pub(super) from_ns: i64,
    pub(super) until_ns: i64,
    /// Requests time out instead of being refused.
    pub(super) silent: bool,
}

struct Connection {
    store_id: StoreId,
    machine: usize,
    timeout_ns: i64,
    /// The revision that reads are stuck at until a swap, as on a replica that lags.
    view: i64,
    /// Reads come from the page cache, whatever the state of the disk.
    is_cached: bool,
    /// The file store syncs once for all keys of a write.
    shares_sync: bool,
}

pub(super) fn connect(store_id: StoreId, machine: usize, timeout_ns: i64) -> Result<Box<dyn Store>> {
    let mut connection =
        Connection { store_id, machine, timeout_ns, view: i64::MAX, is_cached: false, shares_sync: false };
    connection.transmit()?;
    if store_id == StoreId::Server && should_inject(Fault::StaleRead) {
        connection.view = connection.storage(|storage| storage.table.revision - rng::size(8));
    }
    Ok(Box::new(connection))
}

pub(super) fn open_page_cache(store_id: StoreId) -> Box<dyn Store> {
    Box::new(Connection {
        store_id,
        machine: 0,
        timeout_ns: 0,
        view: i64::MAX,
        is_cached: true,
        shares_sync: false,
    })
}

fn should_inject(fault: Fault) -> bool {
    world::with(|world| {
        let should_inject = !world.faults_ended && world.plan.faults.contains(&fault) && one_in(14);
        if should_inject {
            world.count(fault);
        }
        should_inject
    })
}

impl Connection {
    fn storage<T>(&self, work: impl FnOnce(&mut Storage) -> T) -> T {
        world::with(|world| work(world.stores.entry(self.store_id).or_default()))
    }

    fn fail<T>(&self, silently: bool) -> Result<T> {
        if silently {
            scheduler::sleep(self.timeout_ns);
        }
        Err(error!(StoreUnavailable, "the simulated store is out of reach"))
    }

    /// One way, for a request or its reply.
    fn transmit(&self) -> Result<()> {
        scheduler::call();
        if world::is_over() {
            return Err(error!(StoreUnavailable, "the schedule is over").permanent());
        }
        if self.is_cached {
            return Ok(());
        }
        let outage = world::with(|world| world.outages[self.machine]);
        if now_ns() < outage.until_ns {
            return self.fail(outage.silent);
        }
        if should_inject(Fault::LostMessage) {
            return self.fail(one_in(3));
        }
        if should_inject(Fault::LateMessage) {
            scheduler::sleep(rng::size(self.timeout_ns));
        } else if one_in(3) {
            scheduler::sleep(rng::size(MS / 2));
        }
        Ok(())
    }

    fn request<T>(&self, work: impl FnOnce(&mut Storage) -> T) -> Result<T> {
        self.transmit()?;
        let output = self.storage(work);
        self.transmit().map(|()| output)
    }
}

impl CountersAsRecords for Connection {}

impl RecordStore for Connection {
    fn get_max_backoff(&self) -> std::time::Duration {
        std::time::Duration::ZERO
    }

    fn read(&mut self, key: &Key) -> Result<Option<Record>> {
        self.request(|storage| storage.table.read(key, self.view))
    }

    fn list(&mut self, dir: &str) -> Result<Vec<(String, Record)>> {
        self.request(|storage| storage.table.list(dir, self.view))
    }

    fn swap(&mut self, key: &Key, expected: Option<&Record>, value: &str) -> Result<Option<Record>> {
        let swap = |storage: &mut Storage, key: &Key, expected: Option<&Record>, value: &str| {
            let won = storage.table.swap(key, expected, value);
            let json = || value.splitn(5, ' ').last().unwrap_or_default();
            trace!("{key} {} {}", if won.is_some() { "becomes" } else { "refuses" }, json());
            won
        };
        self.view = i64::MAX;
        if self.store_id == StoreId::Server && should_inject(Fault::LateWrite) {
            let (late, key, expected, value) =
                (Self { ..*self }, key.clone(), expected.cloned(), value.to_owned());
            let land = move || _ = late.storage(|storage| swap(storage, &key, expected.as_ref(), &value));
            scheduler::spawn(NETWORK_PROCESS, rng::size(MAX_LATENCY_NS), land);
            return self.fail(one_in(3));
        }
        // A write syncs its file, becomes visible, and then syncs its directory.
        let is_slow = !std::mem::take(&mut self.shares_sync)
            && world::with(|world| {
                let is_slow = world.plan.allows(&[Fault::SlowDisk]) && !world.faults_ended;
                is_slow.then(|| world.count(Fault::SlowDisk)).is_some()
            });
        let sync = || is_slow.then(|| scheduler::sleep(1000 * MS));
        sync();
        let won = self.request(|storage| swap(storage, key, expected, value))?;
        if let Some(record) = &won {
            sync();
            self.storage(|storage| storage.synced = storage.synced.max(record.revision));
        }
        Ok(won)
    }

    fn swap_each(&mut self, swaps: &[(Key, Option<Record>)], value: &str) -> Result<bool> {
        for (index, (key, expected)) in swaps.iter().enumerate() {
            self.shares_sync = index > 0;
            if self.swap(key, expected.as_ref(), value)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn now_ms(&mut self) -> Result<i64> {
        self.transmit()?;
        let now_ms = (true_wall_ns() + world::with(|world| world.store_skew_ns)) / MS;
        self.transmit().map(|()| now_ms)
    }
}

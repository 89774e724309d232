//! A runtime directory in memory.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Result;
use crate::snowflake::host_directory::{FileSummary, HostDirectory, LockGuard};
use crate::snowflake::shared_state::SharedState;
use crate::snowflake::term::TermPool;
use crate::sync::Mutex;
use crate::sys::mmap::Mapped;

thread_local! {
    /// Every state of the current schedule, since a paused thread may still read a replaced one.
    static STATES: RefCell<Vec<Arc<SharedState>>> = const { RefCell::new(Vec::new()) };
    static LAST_ID: Cell<u64> = const { Cell::new(0) };
}

/// Frees the states of the previous schedule.
pub(super) fn reset() {
    STATES.take();
}

fn generate_id() -> u64 {
    LAST_ID.set(LAST_ID.get() + 1);
    LAST_ID.get()
}

#[derive(Clone)]
pub(super) struct HostFile {
    pub(super) state: Arc<SharedState>,
    pub(super) id: u64,
}

impl HostFile {
    pub(super) fn create(state: SharedState) -> Self {
        let state = Arc::new(state);
        STATES.with_borrow_mut(|states| states.push(Arc::clone(&state)));
        Self { state, id: generate_id() }
    }
}

pub(super) struct Lock {
    #[cfg_attr(rimeid_loom, allow(dead_code, reason = "no model kills a process"))]
    pub(super) process: usize,
    group: String,
    key: u64,
    id: u64,
}

/// The runtime directories of one boot of one machine.
#[derive(Default)]
pub(super) struct Volume {
    pub(super) boot_id: String,
    /// By path.
    pub(super) files: Mutex<BTreeMap<String, HostFile>>,
    pub(super) locks: std::sync::Mutex<Vec<Lock>>,
}

struct Unlock(Arc<Volume>, u64);

impl Drop for Unlock {
    fn drop(&mut self) {
        let Self(volume, id) = self;
        volume.locks.lock().unwrap().retain(|lock| lock.id != *id);
    }
}

/// One process's view of one directory.
pub(super) struct MemoryDirectory {
    pub(super) volume: Arc<Volume>,
    pub(super) path: &'static str,
    pub(super) user: u32,
    pub(super) process: usize,
    pub(super) term_pool: &'static TermPool,
    /// Called before each operation.
    pub(super) before: fn(),
}

impl MemoryDirectory {
    fn begin_operation(&self, name: &str) -> String {
        (self.before)();
        [self.path, name].concat()
    }

    fn get_file(&self, name: &str) -> Option<HostFile> {
        let path = self.begin_operation(name);
        self.volume.files.lock().get(&path).cloned()
    }
}

impl HostDirectory for MemoryDirectory {
    fn boot_id(&self) -> &str {
        &self.volume.boot_id
    }

    fn user_id(&self) -> u32 {
        self.user
    }

    fn term_pool(&self) -> &'static TermPool {
        self.term_pool
    }

    fn open(&self, name: &str) -> Result<Option<(Mapped<SharedState>, u64)>> {
        Ok(self.get_file(name).map(|file| (Mapped::in_memory(file.state), file.id)))
    }

    fn replace(
        &self,
        name: &str,
        expected_holder: Option<u64>,
        state: SharedState,
    ) -> Result<Option<Mapped<SharedState>>> {
        let (file, path) = (HostFile::create(state), self.begin_operation(name));
        file.state.bind_to_file(file.id);
        let mut files = self.volume.files.lock();
        Ok((files.get(&path).map(|old| old.state.header().holder) == expected_holder).then(|| {
            files.insert(path, file.clone());
            Mapped::in_memory(file.state)
        }))
    }

    fn remove(&self, name: &str) {
        let path = self.begin_operation(name);
        self.volume.files.lock().remove(&path);
    }

    fn list_names(&self, prefix: &str) -> Result<Vec<String>> {
        let prefix = self.begin_operation(prefix);
        let files = self.volume.files.lock();
        Ok(files
            .keys()
            .filter(|path| path.starts_with(&prefix))
            .map(|path| path[self.path.len()..].to_owned())
            .collect())
    }

    fn read_summary(&self, name: String) -> Result<Option<FileSummary>> {
        Ok(self.get_file(&name).and_then(|file| FileSummary::new(name, &file.state, file.id)))
    }

    fn lock(&self, group: &str, key: u64) -> LockGuard {
        let (group, id) = (self.begin_operation(group), generate_id());
        self.volume.locks.lock().unwrap().push(Lock { process: self.process, group, key, id });
        Box::new(Unlock(Arc::clone(&self.volume), id))
    }

    fn list_locks(&self, group: &str) -> Vec<u64> {
        let group = self.begin_operation(group);
        self.volume
            .locks
            .lock()
            .unwrap()
            .iter()
            .filter(|lock| lock.group == group)
            .map(|lock| lock.key)
            .collect()
    }
}

//! This host's file, and the machine's other terms that could issue the same IDs.

use std::ops::Range;

use crate::Result;
use crate::snowflake::config::{Config, RESERVATION_MS};
use crate::snowflake::context::Context;
use crate::snowflake::host_directory::{FileSummary, HostDirectory, LockGuard};
use crate::snowflake::shared_state::{LeaseHeader, SharedState, lock_key_overlaps};
use crate::snowflake::term::LeaseTerm;
use crate::store::digest;
use crate::sync::Mutex;
use crate::sys::fork::PerProcess;
use crate::sys::identity;
use crate::sys::mmap::Mapped;
use crate::time::Tick;

const FILE_PREFIX: &str = "rimeid-1-";
const GROUP_PREFIX_LENGTH: usize = FILE_PREFIX.len() + 17;
/// A user's dead files are removed once the user has more files than this.
const MAX_DEAD_FILE_COUNT: usize = 256;
/// How many files each new term then examines.
const SWEEP_COUNT: usize = 16;

/// Another term on this machine that the store does not separate from ours: other users have other state
/// directories, and a static worker is in no coordinator.
pub(crate) struct ConflictingLease {
    /// `None` for an orphan: a term that a process still uses although its file was removed.
    pub(crate) file_name: Option<String>,
    pub(crate) workers: Range<u64>,
    pub(crate) requested_ceiling: Tick,
    /// Before this tick its host may have had any worker: a lease's file names only the current one.
    pub(crate) known_from: Tick,
}

impl ConflictingLease {
    pub(crate) fn overlaps(&self, workers: &Range<u64>) -> bool {
        self.workers.start < workers.end && workers.start < self.workers.end
    }
}

struct Orphan {
    lock_key: u64,
    /// It cannot have raised its ceiling above this, because it could raise none after its file was removed.
    max_ceiling: Tick,
}

#[derive(Default)]
struct ProcessState {
    /// The holder of the term that this process uses, and its lock.
    lock: Option<(u64, LockGuard)>,
    orphans: Vec<Orphan>,
}

pub(crate) struct HostFiles {
    directory: Box<dyn HostDirectory>,
    /// The prefix of the file names of all terms that could issue the same IDs.
    group_prefix: String,
    file_name: String,
    boot_hash: u64,
    process: PerProcess<Mutex<ProcessState>>,
}

impl HostFiles {
    pub(crate) fn new(config: &Config, directory: Box<dyn HostDirectory>) -> Self {
        // The state directory is in neither hash: processes that disagree about it must still share a worker.
        let group = digest(&format!(
            "{}\n{}\n{}",
            directory.boot_id(),
            config.layout.description(),
            config.namespace
        ));
        let group_prefix = format!("{FILE_PREFIX}{:016x}-", group as u64);
        let coordinator = config.get_coordinator().map(|url| url.identity()).unwrap_or_default();
        let (low, high) = config.workers.clone().into_inner();
        let options = digest(&format!("{low}-{high} {} {coordinator}", config.width));
        let file_name = format!("{group_prefix}u{}-{:016x}", directory.user_id(), options as u64);
        let boot_hash = digest(directory.boot_id()) as u64;
        Self { directory, group_prefix, file_name, boot_hash, process: PerProcess::new() }
    }

    pub(crate) fn file_name(&self) -> &str {
        &self.file_name
    }

    pub(crate) fn boot_hash(&self) -> u64 {
        self.boot_hash
    }

    /// Text that is equal only for this user in this machine or container.
    pub(crate) fn get_host_identity(&self) -> String {
        format!("{}:{}:{}", identity::host_name(), self.directory.user_id(), self.directory.boot_id())
    }

    /// For operators: the host, user and process.
    pub(crate) fn describe_process(&self) -> String {
        format!("{} (user {}, pid {})", identity::host_name(), self.directory.user_id(), std::process::id())
    }

    /// A copy of a host file is invalidated, because its original may be in use.
    pub(crate) fn open(&self, name: &str) -> Result<Option<Mapped<SharedState>>> {
        let Some((state, file_id)) = self.directory.open(name)? else { return Ok(None) };
        state.bind_to_file(file_id);
        if state.is_copy(file_id) {
            state.invalidate();
        }
        Ok(Some(state))
    }

    pub(crate) fn replace(
        &self,
        expected_holder: Option<u64>,
        state: SharedState,
    ) -> Result<Option<Mapped<SharedState>>> {
        self.directory.replace(&self.file_name, expected_holder, state)
    }

    pub(crate) fn create_term(&self, context: &Context, state: Mapped<SharedState>) -> LeaseTerm {
        LeaseTerm::create(
            self.directory.term_pool(),
            state,
            context.positions,
            context.config.layout.worker_shift(),
        )
    }

    pub(crate) fn is_linked(&self, header: &LeaseHeader) -> Result<bool> {
        Ok(self.directory.read_summary(self.file_name.clone())?.is_some_and(|file| file.header == *header))
    }

    /// Shows the machine that this process uses the term, even if the term's file is removed.
    pub(crate) fn lock(&self, state: &SharedState) {
        let guard = self.directory.lock(&self.group_prefix, state.get_lock_key());
        let _previous = self.process.get().lock().lock.replace((state.header().holder, guard));
    }

    pub(crate) fn unlock(&self, header: &LeaseHeader) {
        let _previous = self.process.get().lock().lock.take_if(|(holder, _)| *holder == header.holder);
    }

    pub(crate) fn is_locked(&self, name: &str, lock_key: u64) -> bool {
        self.directory.list_locks(&name[..GROUP_PREFIX_LENGTH]).contains(&lock_key)
    }

    pub(crate) fn remove_file(&self) {
        self.directory.remove(&self.file_name);
    }

    fn list_user_names(&self) -> Result<Vec<String>> {
        let (mut names, user) =
            (self.directory.list_names(FILE_PREFIX)?, format!("u{}-", self.directory.user_id()));
        names.retain(|name| name.get(GROUP_PREFIX_LENGTH..).is_some_and(|rest| rest.starts_with(&user)));
        Ok(names)
    }

    fn read_summaries(&self, names: impl IntoIterator<Item = String>) -> Result<Vec<FileSummary>> {
        names.into_iter().filter_map(|name| self.directory.read_summary(name).transpose()).collect()
    }

    /// This user's files, whatever their namespace and options.
    pub(crate) fn list_user_files(&self) -> Result<Vec<FileSummary>> {
        self.read_summaries(self.list_user_names()?)
    }

    /// Removes some of this user's files that have expired and that no process uses, if there are many.
    pub(crate) fn remove_dead_files(&self, context: &Context) -> Result<()> {
        let mut names = self.list_user_names()?;
        if names.len() > MAX_DEAD_FILE_COUNT {
            let start_index = context.runtime.random_below(names.len() as u64) as usize;
            names.rotate_left(start_index);
            for file in self.read_summaries(names.into_iter().take(SWEEP_COUNT))? {
                if file.expiry < context.runtime.read_wall() && !self.is_locked(&file.name, file.lock_key) {
                    self.open(&file.name)?
                        .filter(|state| *state.header() == file.header)
                        .inspect(|state| _ = state.fence());
                    self.directory.remove(&file.name);
                }
            }
        }
        Ok(())
    }

    /// The terms with the `known_keys` are no orphans.
    pub(crate) fn list_conflicts(
        &self,
        context: &Context,
        known_keys: &[u64],
    ) -> Result<Vec<ConflictingLease>> {
        let Context { config, runtime, .. } = context;
        // Locks are listed first: a term's file exists before its lock, so one that is then missing was removed.
        let mut orphan_keys =
            if config.is_leased() { Vec::new() } else { self.directory.list_locks(&self.group_prefix) };
        let mut files = self.read_summaries(self.directory.list_names(&self.group_prefix)?)?;
        let workers = *config.workers.start()..config.workers.end() + 1;
        orphan_keys.retain(|key| {
            lock_key_overlaps(*key, &workers)
                && !known_keys.contains(key)
                && files.iter().all(|file| file.lock_key != *key)
        });
        files.retain(|file| file.name != self.file_name && !(config.is_leased() && file.header.leased != 0));
        let mut conflicts: Vec<_> = (files.into_iter())
            .map(|file| ConflictingLease {
                file_name: Some(file.name),
                workers: file.header.workers(),
                requested_ceiling: file.requested_ceiling,
                known_from: if file.header.leased == 0 { Tick(0) } else { file.header.start_tick },
            })
            .collect();
        if !orphan_keys.is_empty() {
            let now = runtime.read_wall();
            let max_ceiling = config.layout.tick_at(now + RESERVATION_MS).max(config.layout.tick_at(now) + 2);
            let orphans = &mut self.process.get().lock().orphans;
            orphans.retain(|orphan| orphan_keys.contains(&orphan.lock_key));
            orphan_keys.retain(|key| orphans.iter().all(|orphan| orphan.lock_key != *key));
            orphans.extend(orphan_keys.into_iter().map(|lock_key| Orphan { lock_key, max_ceiling }));
            let requested_ceiling = orphans.iter().fold(Tick(0), |tick, orphan| tick.max(orphan.max_ceiling));
            conflicts.push(ConflictingLease {
                file_name: None,
                workers,
                requested_ceiling,
                known_from: Tick(0),
            });
        }
        Ok(conflicts)
    }

    /// Publishes `target` as the requested ceiling. Returns `false` if the host file was unlinked, or if another
    /// term has overlapping workers and a higher requested ceiling. Each term publishes before it checks, so of
    /// two that race at least one sees the other.
    pub(crate) fn publish_requested_ceiling(
        &self,
        context: &Context,
        state: &SharedState,
        target: Tick,
    ) -> Result<bool> {
        let known_keys = [state.get_lock_key(), state.predecessors().removed_lock_key];
        let is_clear = |conflicts: &[ConflictingLease]| {
            let ceiling = state.get_ceiling();
            // Ticks that passed above the ceiling were free for any term, and a pool would go back to them.
            let is_expired = ceiling <= context.config.layout.tick_at(context.runtime.read_wall());
            !conflicts.iter().any(|conflict| {
                conflict.requested_ceiling > ceiling && conflict.overlaps(&state.header().workers())
                    || conflict.known_from > ceiling && is_expired
            })
        };
        // The first check keeps a term that has already lost from disturbing the winner.
        if !is_clear(&self.list_conflicts(context, &known_keys)?) {
            return Ok(false);
        }
        state.raise_requested_ceiling(target);
        // An unlinked file can be neither joined by this host's processes nor seen by other terms.
        Ok(is_clear(&self.list_conflicts(context, &known_keys)?) && self.is_linked(state.header())?)
    }
}

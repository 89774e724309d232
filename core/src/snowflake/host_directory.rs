//! The runtime directory, where host files are found by name.

use std::any::Any;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::shared_state::{LeaseHeader, SharedState};
use super::term::TermPool;
use crate::error::{Error, Result, error};
use crate::sys::mmap::{Mapped, Plain};
use crate::sys::range_lock::{self, RangeLock};
use crate::sys::replace::{Staged, unless_missing};
use crate::sys::{files, identity};
use crate::time::{Tick, UnixMs};

/// A lock's key has this many bits. The rest of its offset is a hash of its group.
const LOCK_KEY_BITS: u32 = 43;

pub(crate) type LockGuard = Box<dyn Any + Send>;

pub(crate) trait HostDirectory: Send + Sync {
    /// Distinguishes this boot of this machine from others.
    fn boot_id(&self) -> &str;
    /// Distinguishes this user from the machine's others.
    fn user_id(&self) -> u32;
    fn term_pool(&self) -> &'static TermPool;
    /// This user's file of this name and the file's ID, unless it is missing or damaged.
    fn open(&self, name: &str) -> Result<Option<(Mapped<SharedState>, u64)>>;
    /// Puts `state` under `name` if that has the file of `expected_holder` (`None`: no intact file).
    fn replace(
        &self,
        name: &str,
        expected_holder: Option<u64>,
        state: SharedState,
    ) -> Result<Option<Mapped<SharedState>>>;
    fn remove(&self, name: &str);
    /// The names of every user's files that start with `prefix`.
    fn list_names(&self, prefix: &str) -> Result<Vec<String>>;
    /// `None` unless the file is readable, intact and not a copy.
    fn read_summary(&self, name: String) -> Result<Option<FileSummary>>;
    /// Adds the even number `key` to the locks of `group` until the guard is dropped or the process ends.
    fn lock(&self, group: &str, key: u64) -> LockGuard;
    /// The keys that any process has locked in `group`. Removing files does not change them.
    fn list_locks(&self, group: &str) -> Vec<u64>;
}

/// A copy of some fields and not a mapping, because the file's owner could truncate it.
pub(crate) struct FileSummary {
    pub(crate) name: String,
    pub(crate) header: LeaseHeader,
    pub(crate) requested_ceiling: Tick,
    pub(crate) expiry: UnixMs,
    pub(crate) lock_key: u64,
}

impl FileSummary {
    pub(crate) fn new(name: String, state: &SharedState, file_id: u64) -> Option<Self> {
        (state.is_intact() && !state.is_copy(file_id)).then(|| Self {
            name,
            header: *state.header(),
            requested_ceiling: state.get_requested_ceiling(),
            expiry: state.get_expiry(),
            lock_key: state.get_lock_key(),
        })
    }
}

pub(crate) struct RuntimeDirectory {
    path: PathBuf,
    boot_id: String,
}

impl RuntimeDirectory {
    pub(crate) fn new(path: PathBuf) -> Result<Self> {
        let boot_id = identity::boot()
            .map_err(|cause| error!(Internal, "cannot read the boot ID: {cause}; mount /proc"))?;
        Ok(Self { path, boot_id })
    }

    fn convert_error(&self, name: &str, cause: io::Error) -> Error {
        let advice = match cause.kind() {
            ErrorKind::StorageFull => "free some space in it",
            _ => {
                "remove the file, or set runtime_dir to a directory that all of this host's processes can write"
            }
        };
        let path = self.path.display();
        error!(StoreUnavailable, "cannot use {name} in the runtime directory {path}: {cause}; {advice}")
            .with_source(cause)
            .permanent()
    }

    /// The file and its holder.
    fn open_intact(&self, name: &str) -> io::Result<Option<(File, u64)>> {
        let Some(file) = unless_missing(files::open_plain(&self.path.join(name), true))? else {
            return Ok(None);
        };
        let metadata = file.metadata()?;
        if !metadata.is_file() || !files::is_owned(&metadata) {
            return Err(io::Error::other("it is not a plain file of this user's"));
        }
        let state = SharedState::read_from(&file)?;
        Ok(state.is_intact().then_some((file, state.header().holder)))
    }

    /// The directories that hold a group's locks, and its first offset in each. The parent's locks survive the
    /// removal of the directory itself, and the directory's are shared by containers that mount only it.
    fn list_lock_ranges(&self, group: &str) -> impl Iterator<Item = (&Path, i64)> {
        let get_start = |text: &str| i64::from(crc32fast::hash(text.as_bytes()) >> 13) << LOCK_KEY_BITS;
        let name = self.path.file_name().unwrap_or_default().display();
        let parent = self.path.parent().map(|parent| (parent, get_start(&format!("{name}/{group}"))));
        [(self.path.as_path(), get_start(group))].into_iter().chain(parent)
    }
}

impl HostDirectory for RuntimeDirectory {
    fn boot_id(&self) -> &str {
        &self.boot_id
    }

    fn user_id(&self) -> u32 {
        identity::user()
    }

    fn term_pool(&self) -> &'static TermPool {
        static POOL: TermPool = TermPool::new();
        &POOL
    }

    fn open(&self, name: &str) -> Result<Option<(Mapped<SharedState>, u64)>> {
        let map =
            |(file, _)| files::get_file_id(&file).and_then(|file_id| Ok((Mapped::file(file)?, file_id)));
        self.open_intact(name)
            .and_then(|opened| opened.map(map).transpose())
            .map_err(|cause| self.convert_error(name, cause))
    }

    fn replace(
        &self,
        name: &str,
        expected_holder: Option<u64>,
        mut state: SharedState,
    ) -> Result<Option<Mapped<SharedState>>> {
        let mut replace = || {
            fs::create_dir_all(&self.path)?;
            let (staged, file) = Staged::write(&self.path, &self.path.join(name), state.as_bytes())?;
            files::publish(&file)?;
            let (file_id, mapped) = (files::get_file_id(&file)?, Mapped::<SharedState>::file(file)?);
            mapped.bind_to_file(file_id);
            let is_unchanged = || Ok(self.open_intact(name)?.map(|(_, holder)| holder) == expected_holder);
            Ok(staged.commit(is_unchanged)?.then_some(mapped))
        };
        // If the directory was removed meanwhile, the caller's next attempt creates it again.
        unless_missing(replace()).map(Option::flatten).map_err(|cause| self.convert_error(name, cause))
    }

    fn remove(&self, name: &str) {
        _ = fs::remove_file(self.path.join(name));
    }

    fn list_names(&self, prefix: &str) -> Result<Vec<String>> {
        let list = || {
            let mut names = Vec::new();
            for entry in unless_missing(fs::read_dir(&self.path))?.into_iter().flatten() {
                let entry = entry?;
                let name = entry.file_name().into_string().ok().filter(|name| name.starts_with(prefix));
                names.extend(name.filter(|_| entry.file_type().is_ok_and(|kind| kind.is_file())));
            }
            Ok(names)
        };
        list().map_err(|cause| self.convert_error(&format!("{prefix}*"), cause))
    }

    fn read_summary(&self, name: String) -> Result<Option<FileSummary>> {
        let read = |file: File| Ok((SharedState::read_from(&file)?, files::get_file_id(&file)?));
        match files::open_plain(&self.path.join(&name), false).and_then(read) {
            Ok((state, file_id)) => Ok(FileSummary::new(name, &state, file_id)),
            // Every host file is created readable by all. If a live one is not, its lock still shows it.
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
                Ok(None)
            }
            Err(cause) => Err(self.convert_error(&name, cause)),
        }
    }

    fn lock(&self, group: &str, key: u64) -> LockGuard {
        let locks =
            self.list_lock_ranges(group).map(|(path, start)| RangeLock::acquire(path, start + key as i64));
        Box::new(locks.collect::<Vec<_>>())
    }

    fn list_locks(&self, group: &str) -> Vec<u64> {
        let list = |(path, start): (&Path, i64)| {
            range_lock::list_locks(path, start..start + (1 << LOCK_KEY_BITS))
                .into_iter()
                .map(move |offset| (offset - start) as u64)
        };
        let mut keys: Vec<u64> = self.list_lock_ranges(group).flat_map(list).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}

//! The embedded store: one file for each record, under one directory.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Error, Result, error};
use crate::store::audit::{Backend, Status, Verdict};
use crate::store::contention::get_max_pause;
use crate::store::counter::CountersAsRecords;
use crate::store::key::Key;
use crate::store::traits::{Record, RecordStore};
use crate::sys;
use crate::sys::files::sync_dir;
use crate::sys::replace::{Staged, unless_missing};

/// More than any record, so that a file of another kind is not read whole.
const MAX_RECORD_BYTES: u64 = 4096;

pub(super) struct FileStore {
    max_backoff: Duration,
    root: PathBuf,
}

impl FileStore {
    pub(super) fn new(root: &str, timeout: Duration) -> Self {
        Self { root: root.into(), max_backoff: get_max_pause(timeout) }
    }

    fn get_path(&self, key: &Key) -> PathBuf {
        self.root.join(&key.dir).join(&key.name)
    }

    fn io_error(&self, cause: io::Error) -> Error {
        let error = error!(
            StoreUnavailable,
            "cannot use the directory {}: {cause}; make it writable, or choose another",
            self.root.display()
        );
        let kind = cause.kind();
        let error = error.with_source(cause);
        match kind {
            // The directory was removed concurrently; the retry recreates it.
            ErrorKind::NotFound => error,
            _ => error.permanent(),
        }
    }

    fn write(&self, swaps: &[(Key, Option<Record>)], value: &str) -> io::Result<bool> {
        let Some(((first, _), others)) = swaps.split_first() else { return Ok(true) };
        let dir = self.root.join(&first.dir);
        let staging = dir.join(".staging");
        // Each directory that gains an entry. The root's own entry may not be durable yet either.
        let mut changed: Vec<PathBuf> = dir
            .ancestors()
            .take_while(|path| !path.exists())
            .filter_map(|path| path.parent())
            .map(Into::into)
            .collect();
        if changed.last() == Some(&self.root) {
            changed.extend(self.root.parent().filter(|parent| File::open(parent).is_ok()).map(Into::into));
        }
        fs::create_dir_all(&staging)?;

        let (staged, file) = Staged::write(&staging, &self.get_path(first), format!("{value}\n").as_bytes())?;
        sync_concurrently(&file, changed)?;
        drop(file);
        let mut all = vec![staged];
        for (key, _) in others {
            let Some(link) = unless_missing(all[0].link(&self.get_path(key)))? else { return Ok(false) };
            all.push(link);
        }
        for (staged, (key, expected)) in all.into_iter().zip(swaps) {
            if !staged.commit(|| Ok(read(&self.get_path(key))? == *expected))? {
                return Ok(false);
            }
        }
        sync_dir(&dir)?;
        Ok(true)
    }
}

fn read(path: &Path) -> io::Result<Option<Record>> {
    let Some(file) = unless_missing(File::open(path))? else { return Ok(None) };
    let mut bytes = Vec::with_capacity(512);
    file.take(MAX_RECORD_BYTES).read_to_end(&mut bytes)?;
    let value = String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned();
    Ok(Some(Record { value, revision: 0 }))
}

/// Syncs a file and some directories at once, so that a first write on a slow disk takes no longer than any other.
fn sync_concurrently(file: &File, directories: Vec<PathBuf>) -> io::Result<()> {
    let (sender, results) = std::sync::mpsc::channel();
    for directory in directories {
        let (sender, owned) = (sender.clone(), directory.clone());
        sys::thread::spawn(move || _ = sender.send(sync_dir(&owned))).or_else(|_| sync_dir(&directory))?;
    }
    drop(sender);
    file.sync_data()?;
    results.iter().collect()
}

impl Backend for FileStore {
    fn read_version(&mut self) -> Result<String> {
        Ok("the file store has no server".into())
    }

    fn check_rights(&mut self) -> Result<Verdict> {
        let directory = self.root.ancestors().find(|path| path.exists()).unwrap_or(&self.root);
        fs::read_dir(directory).map_err(|cause| self.io_error(cause))?;
        #[cfg(unix)]
        rustix::fs::access(directory, rustix::fs::Access::WRITE_OK | rustix::fs::Access::EXEC_OK)
            .map_err(|cause| self.io_error(cause.into()))?;
        Ok((Status::Ok, format!("the directory {} can be read and written", directory.display())))
    }

    fn check_replicas(&mut self) -> Result<Verdict> {
        Ok((Status::Ok, "no replicas".into()))
    }
}

impl CountersAsRecords for FileStore {}

impl RecordStore for FileStore {
    fn get_max_backoff(&self) -> Duration {
        self.max_backoff
    }

    fn read(&mut self, key: &Key) -> Result<Option<Record>> {
        read(&self.get_path(key)).map_err(|cause| self.io_error(cause))
    }

    fn swap(&mut self, key: &Key, expected: Option<&Record>, value: &str) -> Result<Option<Record>> {
        let succeeded = self.swap_each(&[(key.clone(), expected.cloned())], value)?;
        Ok(succeeded.then(|| Record { value: value.to_owned(), revision: 0 }))
    }

    fn swap_each(&mut self, swaps: &[(Key, Option<Record>)], value: &str) -> Result<bool> {
        self.write(swaps, value).map_err(|cause| self.io_error(cause))
    }

    fn list(&mut self, dir: &str) -> Result<Vec<(String, Record)>> {
        let list = || {
            let mut records = Vec::new();
            for entry in unless_missing(fs::read_dir(self.root.join(dir)))?.into_iter().flatten() {
                let entry = entry?;
                if entry.file_type()?.is_file() {
                    let name = entry.file_name().to_string_lossy().into_owned();
                    records.extend(read(&entry.path())?.map(|record| (name, record)));
                }
            }
            Ok(records)
        };
        list().map_err(|cause| self.io_error(cause))
    }

    fn now_ms(&mut self) -> Result<i64> {
        Ok(sys::clock::wall_ns() / 1_000_000)
    }
}

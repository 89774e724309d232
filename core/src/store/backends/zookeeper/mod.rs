//! The ZooKeeper store: a persistent node for each record, swapped on its version.
//!
//! The client is our own because the host process may fork. `zookeeper-client` runs on a global
//! reactor thread, and so hangs in every child of a process that has used it; the other crates are
//! unmaintained. We need no watches, ephemeral nodes or lasting sessions, which leaves little to write.
//!
//! No node is ever deleted, since a node that is made again starts its versions again.

mod release;
mod reply;
mod request;
mod session;

use std::time::Duration;

use self::release::Release;
use self::reply::{Reply, Stat, op};
use self::request::Request;
use self::session::Session;
use crate::error::{Error, Result, error};
use crate::store::audit::{Backend, Status, Verdict};
use crate::store::contention::get_max_pause;
use crate::store::counter::CountersAsRecords;
use crate::store::key::Key;
use crate::store::traits::{Record, RecordStore, commit_in_batches};
use crate::store::transport::release_check::check_hosts;
use crate::store::transport::tcp::resolve_addresses;
use crate::store::url::StoreUrl;

const UNIMPLEMENTED: i32 = -6;
const BAD_ARGUMENTS: i32 = -8;
const NO_NODE: i32 = -101;
const NO_AUTH: i32 = -102;
const BAD_VERSION: i32 = -103;
const NODE_EXISTS: i32 = -110;
const AUTH_FAILED: i32 = -115;
const AUTH_REQUIRED: i32 = -124;

/// The version with which a write succeeds whatever the node holds.
const ANY_VERSION: i32 = -1;

/// Batches of these sizes stay under the server's limit of 1 MiB for a request.
const MAX_BATCH_READS: usize = 1024;
const MAX_BATCH_WRITES: usize = 256;

pub(super) struct ZooKeeper {
    max_backoff: Duration,
    session: Session,
    root: String,
    is_private: bool,
}

impl ZooKeeper {
    pub(super) fn connect(url: &StoreUrl, timeout: Duration) -> Result<Self> {
        let auth = match (&url.user, &url.read_password()?) {
            (Some(user), Some(password)) => Some(Request::auth(user, password)),
            (None, None) => None,
            _ => return Err(error!(InvalidOption, "ZooKeeper needs both parts: zk://user:password@host")),
        };
        let root = url.get_root_path()?;
        let mut store = Self {
            session: Session::open(url, timeout)?,
            root,
            is_private: auth.is_some(),
            max_backoff: get_max_pause(timeout),
        };
        match auth.map(|auth| store.session.call(&[auth])).transpose()? {
            None | Some(Reply::Done) => Ok(store),
            Some(other) => Err(store.reply_error(&other)),
        }
    }

    fn get_path(&self, key: &Key) -> String {
        format!("{}/{key}", self.root)
    }

    /// Any server may lag behind the leader, so a read is preceded by a sync.
    fn read_synced(&mut self, request: Request) -> Result<Reply> {
        self.session.call(&[Request::sync(&self.root), request])
    }

    /// Creates a node with no data, and those above it, unless they exist.
    fn create_empty(&mut self, path: &str) -> Result<()> {
        let ends = path.match_indices('/').skip(1).map(|(index, _)| index).chain([path.len()]);
        let creates: Vec<_> = ends.map(|end| Request::create(&path[..end], "", self.is_private)).collect();
        // A missing right to create an ancestor is no error if that ancestor exists.
        let replies = self.session.call_each(&creates)?;
        match replies.iter().rfind(|reply| **reply != Reply::Failed(NO_NODE)) {
            Some(Reply::Done | Reply::Failed(NODE_EXISTS)) | None => Ok(()),
            Some(other) => Err(self.reply_error(other)),
        }
    }

    /// Applies `swaps` atomically, and returns the last node's new version.
    fn commit(&mut self, swaps: &[(Key, Option<Record>)], value: &str) -> Result<Option<i32>> {
        let mut writes = Vec::new();
        for (key, expected) in swaps {
            let path = self.get_path(key);
            match expected {
                None => writes.push(Request::create(&path, value, self.is_private)),
                Some(old) => writes
                    .extend(list_swap_versions(key, old)?.map(|version| Request::set(&path, value, version))),
            }
        }
        let request = [Request::batch(op::MULTI, writes.iter().cloned())];
        for _ in 0..2 {
            let results = match self.session.call(&request)? {
                Reply::Batch(results) if results.len() == writes.len() => results,
                other => return Err(self.reply_error(&other)),
            };
            let failed_index = results.iter().position(|result| matches!(result, Reply::Failed(..0)));
            let index = failed_index.unwrap_or(results.len() - 1);
            match &results[index] {
                Reply::Done => return Ok(Some(0)),
                Reply::Written(stat) => return Ok(Some(stat.version)),
                Reply::Failed(NO_NODE) if writes[index].op == op::CREATE => {
                    self.create_empty(&format!("{}/{}", self.root, swaps[0].0.dir))?;
                }
                Reply::Failed(NO_NODE | NODE_EXISTS | BAD_VERSION) => break,
                other => return Err(self.reply_error(other)),
            }
        }
        Ok(None)
    }

    fn reply_error(&self, reply: &Reply) -> Error {
        let server = &self.session.endpoint;
        match *reply {
            Reply::Failed(NO_AUTH | AUTH_FAILED | AUTH_REQUIRED) => server.password_error(),
            Reply::Failed(BAD_ARGUMENTS) => {
                error!(InvalidOption, "{server} does not accept the path {}: choose another", self.root)
            }
            Reply::Failed(UNIMPLEMENTED) => {
                error!(StoreUnavailable, "{server} is too old: rimeid needs ZooKeeper 3.6").permanent()
            }
            Reply::Failed(code) => error!(StoreUnavailable, "{server} answered with error {code}"),
            _ => self.session.protocol_error(),
        }
    }
}

/// The versions to write on, one after the other in one transaction, to replace `old`.
///
/// After 2^32 writes a version wraps round to the one that matches anything, so the swap that would
/// leave a node there steps over it.
fn list_swap_versions(key: &Key, old: &Record) -> Result<impl Iterator<Item = i32> + use<>> {
    match i32::try_from(old.revision) {
        Ok(ANY_VERSION) | Err(_) => Err(error!(
            StoreUnsafe,
            "the node {key} has version {}, which ZooKeeper cannot compare: set it once to its own value",
            old.revision
        )),
        Ok(version) => Ok(version..=if version == ANY_VERSION - 1 { ANY_VERSION } else { version }),
    }
}

fn to_record(data: &[u8], stat: Stat) -> Record {
    Record { value: String::from_utf8_lossy(data).into_owned(), revision: stat.version.into() }
}

impl Backend for ZooKeeper {
    fn read_version(&mut self) -> Result<String> {
        Ok(Release::read(&self.session.endpoint, &[self.session.address])?.describe())
    }

    fn check_version(&mut self) -> Result<()> {
        let Session { endpoint, address, .. } = &self.session;
        check_hosts(
            endpoint,
            || Release::read(endpoint, &[*address])?.check(endpoint),
            |other| Release::read(other, &resolve_addresses(other)?)?.check(other),
        )
    }

    /// Creates a child of the deepest existing node, in a transaction whose last operation always fails.
    fn check_rights(&mut self) -> Result<Verdict> {
        let mut parent = self.root.clone();
        loop {
            let child = format!("{parent}/rights-check");
            let writes = [
                Request::create(&child, "", self.is_private),
                Request::set(&format!("{child}/missing"), "", 0),
            ];
            match self.session.call(&[Request::batch(op::MULTI, writes)])? {
                Reply::Batch(results) => match &results[..] {
                    [Reply::Failed(0), ..] => {
                        return Ok((Status::Ok, format!("nodes under {} can be created", self.root)));
                    }
                    [Reply::Failed(NO_NODE), ..] if !parent.is_empty() => {
                        parent.truncate(parent.rfind('/').unwrap_or(0))
                    }
                    other => return Err(self.reply_error(other.first().unwrap_or(&Reply::Done))),
                },
                other => return Err(self.reply_error(&other)),
            }
        }
    }
}

impl CountersAsRecords for ZooKeeper {}

impl RecordStore for ZooKeeper {
    fn get_max_backoff(&self) -> Duration {
        self.max_backoff
    }

    fn read(&mut self, key: &Key) -> Result<Option<Record>> {
        match self.read_synced(Request::get(&self.get_path(key)))? {
            Reply::Data(data, stat) => Ok(Some(to_record(&data, stat))),
            Reply::Failed(NO_NODE) => Ok(None),
            other => Err(self.reply_error(&other)),
        }
    }

    fn swap(&mut self, key: &Key, expected: Option<&Record>, value: &str) -> Result<Option<Record>> {
        let version = self.commit(&[(key.clone(), expected.cloned())], value)?;
        Ok(version.map(|version| Record { value: value.to_owned(), revision: version.into() }))
    }

    fn swap_each(&mut self, swaps: &[(Key, Option<Record>)], value: &str) -> Result<bool> {
        commit_in_batches(swaps, MAX_BATCH_WRITES, |batch| self.commit(batch, value))
    }

    fn list(&mut self, dir: &str) -> Result<Vec<(String, Record)>> {
        let dir = format!("{}/{dir}", self.root);
        let names = match self.read_synced(Request::children(&dir))? {
            Reply::Children(names) => names,
            Reply::Failed(NO_NODE) => Vec::new(),
            other => return Err(self.reply_error(&other)),
        };
        let mut records = Vec::new();
        for names in names.chunks(MAX_BATCH_READS) {
            let reads = names.iter().map(|name| Request::get(&format!("{dir}/{name}")));
            let results = match self.session.call(&[Request::batch(op::MULTI_READ, reads)])? {
                Reply::Batch(results) if results.len() == names.len() => results,
                other => return Err(self.reply_error(&other)),
            };
            for (name, result) in names.iter().zip(results) {
                match result {
                    // A node that has never had data is a directory.
                    Reply::Data(data, stat) if data.is_empty() && stat.version == 0 => {}
                    Reply::Data(data, stat) => records.push((name.clone(), to_record(&data, stat))),
                    Reply::Failed(NO_NODE) => {}
                    other => return Err(self.reply_error(&other)),
                }
            }
        }
        Ok(records)
    }

    fn peek_now_ms(&mut self) -> Result<Option<i64>> {
        Ok(None)
    }

    /// The protocol exposes the clock only as a node's mtime, so this writes an empty node.
    fn now_ms(&mut self) -> Result<i64> {
        let path = format!("{}/clock", self.root);
        let touch = [Request::set(&path, "", ANY_VERSION)];
        let mut reply = self.session.call(&touch)?;
        if reply == Reply::Failed(NO_NODE) {
            self.create_empty(&path)?;
            reply = self.session.call(&touch)?;
        }
        match reply {
            Reply::Written(stat) => Ok(stat.mtime_ms),
            other => Err(self.reply_error(&other)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn swap_never_leaves_the_wildcard_version() {
        let on = |revision| {
            let old = Record { value: String::new(), revision };
            list_swap_versions(&Key::new("dir", "name"), &old)
                .map(Vec::from_iter)
                .map_err(|error| error.kind())
        };
        assert_eq!(on(5), Ok(vec![5]));
        assert_eq!(on(i32::MIN.into()), Ok(vec![i32::MIN]));
        assert_eq!(on(-2), Ok(vec![-2, -1]));
        assert_eq!(on(-1), Err(crate::ErrorKind::StoreUnsafe));
    }
}

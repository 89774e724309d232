//! The public API, with the real clock and the file store.

mod counters;
mod layouts;
mod options;
mod pools;
mod snowflakes;

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use rimeid::{Builder, ErrorKind, Snowflake, Stat, Stats};

/// A state directory and a runtime directory of its own make a host.
struct Host(tempfile::TempDir);

impl Host {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn store(&self) -> String {
        format!("file://{}", self.path("store").display())
    }

    fn snowflake(&self) -> Builder<Snowflake> {
        Snowflake::builder().state_dir(self.path("state")).runtime_dir(self.path("run"))
    }
}

fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64
}

fn get_number(stats: Stats, name: &str) -> i64 {
    match stats.get(name) {
        Some(Stat::Int(number)) => *number,
        other => panic!("{name} is {other:?}"),
    }
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: rimeid::Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.message().contains(words), "{error}");
}

#[track_caller]
fn assert_distinct(mut ids: Vec<i64>) {
    ids.sort_unstable();
    assert!(ids.is_sorted_by(|a, b| a < b), "an ID was repeated");
}

/// What `threads` threads get from calling `next` `each` times. Each thread's IDs must rise.
fn take_concurrently(threads: usize, each: usize, next: impl Fn() -> i64 + Sync) -> Vec<i64> {
    std::thread::scope(|scope| {
        let spawn = |_| scope.spawn(|| (0..each).map(|_| next()).collect::<Vec<_>>());
        let running: Vec<_> = (0..threads).map(spawn).collect();
        let lists = running.into_iter().map(|thread| thread.join().unwrap());
        lists.inspect(|ids| assert!(ids.is_sorted_by(|a, b| a < b))).flatten().collect()
    })
}

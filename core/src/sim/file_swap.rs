//! The file store's own compare-and-swap, on a real directory, with writers paused and killed between its steps.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use super::rng::{self, between, one_in};
use super::scheduler::{self, Breakpoint, MS, now_ns};
use crate::store::{Key, StoreUrl, connect};

/// Has three writers increment one record, and returns each value that a swap replaced.
fn run_writers(seed: u64, url: &StoreUrl) -> Vec<u64> {
    rng::seed(seed);
    scheduler::reset();
    let replaced = Rc::new(RefCell::new(Vec::new()));
    for process in 0..3 {
        let (mut store, replaced) = (connect(url, Duration::MAX).unwrap(), Rc::clone(&replaced));
        scheduler::spawn(process, 0, move || {
            for _ in 0..3 {
                let key = Key::new("counters", "count");
                let old = store.read(&key).unwrap();
                let value = old.as_ref().map_or(0, |record| record.value.parse().unwrap());
                if store.swap(&key, old.as_ref(), &(value + 1).to_string()).unwrap().is_some() {
                    replaced.borrow_mut().push(value);
                }
            }
        });
    }
    while let Some(process) = scheduler::run(1000 * MS, Breakpoint::Steps(between(1, 6) as u64)) {
        if one_in(12) {
            scheduler::kill(process)
        } else {
            scheduler::pause_thread(now_ns() + between(0, 1000))
        }
    }
    // A killed writer resumes only here, like one that was stopped for a long time.
    scheduler::finish();
    replaced.take()
}

#[test]
fn no_two_swaps_of_the_file_store_replace_the_same_value() {
    let directory = tempfile::tempdir_in(crate::sys::files::default_runtime_dir()).unwrap();
    let url = StoreUrl::file(directory.path().to_str().unwrap());
    let mut replaced: Vec<u64> = (0..1000).flat_map(|seed| run_writers(seed, &url)).collect();
    replaced.sort_unstable();
    assert!(replaced.len() >= 1000, "only {} swaps succeeded", replaced.len());
    assert!(replaced.iter().copied().eq(0..replaced.len() as u64), "an update was lost");
}

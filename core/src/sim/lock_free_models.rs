//! `loom` models of the lock-free list and the slot cell. Their source is compiled a second time here, on loom's atomics.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use loom::cell::UnsafeCell;

#[path = "../sys/append_only_list.rs"]
#[allow(dead_code, clippy::duplicate_mod, reason = "the models use a part of it")]
mod append_only_list;

#[path = "../sys/slot_cell.rs"]
#[allow(dead_code, clippy::duplicate_mod, reason = "the models use a part of it")]
mod slot_cell;

use append_only_list::AppendOnlyList;
use loom::sync::atomic::fence;
use slot_cell::{SlotCell, SlotPool};

/// Loom's atomic integer, with a `const` constructor. The first use must happen before another thread's.
struct AtomicU64(u64, OnceLock<loom::sync::atomic::AtomicU64>);

impl AtomicU64 {
    const fn new(value: u64) -> Self {
        Self(value, OnceLock::new())
    }
}

impl std::ops::Deref for AtomicU64 {
    type Target = loom::sync::atomic::AtomicU64;

    fn deref(&self) -> &Self::Target {
        let Self(initial_value, atomic) = self;
        atomic.get_or_init(|| (*initial_value).into())
    }
}

/// Loom's atomic pointer, with a `const` constructor. The first use must happen before any thread starts.
struct AtomicPtr<T>(OnceLock<loom::sync::atomic::AtomicPtr<T>>);

impl<T> AtomicPtr<T> {
    const fn new(_null: *mut T) -> Self {
        Self(OnceLock::new())
    }
}

impl<T> std::ops::Deref for AtomicPtr<T> {
    type Target = loom::sync::atomic::AtomicPtr<T>;

    fn deref(&self) -> &Self::Target {
        self.0.get_or_init(Default::default)
    }
}

/// Loom reports a read of `number` that does not happen after its write.
struct Value {
    number: UnsafeCell<usize>,
    drop_count: Arc<AtomicUsize>,
}

// SAFETY: `number` is only read after construction.
unsafe impl Sync for Value {}

impl Value {
    fn get_number(&self) -> usize {
        // SAFETY: nothing writes it.
        self.number.with(|number| unsafe { *number })
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        self.drop_count.fetch_add(1, Ordering::Relaxed);
    }
}

/// Runs two writers and a reader, and passes what each writer got back to `verify`.
fn check_writers(should_keep: fn(&Value) -> bool, verify: fn([usize; 2])) {
    loom::model(move || {
        let (list, drop_count) = (Arc::new(AppendOnlyList::<Value>::new()), Arc::new(AtomicUsize::new(0)));
        assert!(list.get().is_none());
        let writers = [1, 2].map(|number| {
            let (list, drop_count) = (Arc::clone(&list), Arc::clone(&drop_count));
            loom::thread::spawn(move || {
                list.push_unless(should_keep, Value { number: UnsafeCell::new(number), drop_count })
                    .get_number()
            })
        });
        assert!(list.get().is_none_or(|value| [1, 2].contains(&value.get_number())));
        verify(writers.map(|writer| writer.join().unwrap()));
        drop(list);
        assert_eq!(drop_count.load(Ordering::Relaxed), 2);
    });
}

#[test]
fn concurrent_pushes_are_published_and_each_value_is_dropped_once() {
    check_writers(|_| false, |numbers| assert_eq!(numbers, [1, 2]));
}

#[test]
fn concurrent_initializers_agree_on_one_value() {
    check_writers(|value| value.get_number() > 0, |[first, second]| assert_eq!(first, second));
}

#[test]
fn a_reader_never_sees_the_next_value_of_a_reused_slot() {
    loom::model(|| {
        let pool: &'static SlotPool<AtomicU64, Value> = Box::leak(Box::new(SlotPool::new()));
        let acquire = move |number: usize| {
            let pinned = pool.acquire(
                |_| true,
                || AtomicU64::new(0),
                |stable, _| {
                    stable.store(number as u64, Ordering::Relaxed);
                    Value { number: UnsafeCell::new(number), drop_count: Arc::default() }
                },
            );
            // Cloning is the first use of the pin count.
            pinned.clone()
        };
        let (cell, first, second) = (Arc::new(SlotCell::new()), acquire(1), acquire(2));
        assert!(cell.replace(None, Some(first.clone())));
        let shared = Arc::clone(&cell);
        let reader = loom::thread::spawn(move || {
            let optimistic = shared.read_optimistic(|stable| Some(stable.load(Ordering::Relaxed)));
            assert!(matches!(optimistic, None | Some(1 | 2)), "read {optimistic:?}");
            assert!(matches!(shared.pin().unwrap().value().get_number(), 1 | 2));
        });
        assert!(cell.replace(Some(&first), Some(second)));
        drop(first);
        let _for_another_cell = acquire(3);
        reader.join().unwrap();
    });
}

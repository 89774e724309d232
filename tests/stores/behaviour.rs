//! The behaviour that every store must show. `STORE_UNDER_TEST` is the URL of a running server.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{env, process, thread};

use rimeid::binding::store::{Counter, Increment, Key, Record, Scheme, Status, Store, StoreUrl};
use rimeid::{ErrorKind, Result};

const TIMEOUT: Duration = Duration::from_secs(60);
const CLIENT_COUNT: usize = 6;

fn get_url() -> StoreUrl {
    StoreUrl::parse(&env::var("STORE_UNDER_TEST").expect("STORE_UNDER_TEST names the store to test")).unwrap()
}

fn connect() -> Box<dyn Store> {
    rimeid::binding::store::connect(&get_url(), TIMEOUT).unwrap()
}

fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64
}

/// Text that no other call returns: a name, or a value.
fn make_unique_text() -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    format!("t{}-{}-{}", now_ms(), process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}

fn make_unique_directory() -> String {
    format!("namespaces/{}/workers", make_unique_text())
}

fn create(store: &mut dyn Store, key: &Key) -> Record {
    store.swap(key, None, &make_unique_text()).unwrap().expect("the key is free")
}

fn take(store: &mut dyn Store, name: &str, count: i64) -> Result<Range<i64>> {
    let segments = store.take(name, count)?.expect("the counter exists");
    assert_eq!((segments.len(), segments[0].server_index), (1, 0));
    Ok(segments[0].numbers.clone())
}

/// Starts `work` on several connections at the same moment.
fn run_concurrently<T: Send>(work: impl Fn(&mut dyn Store) -> T + Sync) -> Vec<T> {
    let barrier = Barrier::new(CLIENT_COUNT);
    let stores: Vec<_> = (0..CLIENT_COUNT).map(|_| connect()).collect();
    thread::scope(|scope| {
        let run = |mut store: Box<dyn Store>| {
            let (barrier, work) = (&barrier, &work);
            scope.spawn(move || {
                barrier.wait();
                work(&mut *store)
            })
        };
        let threads: Vec<_> = stores.into_iter().map(run).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn what_was_never_written_is_missing() {
    let (mut store, dir, name) = (connect(), make_unique_directory(), make_unique_text());
    assert_eq!(store.read(&Key::new(&dir, "7")).unwrap(), None);
    assert_eq!(store.list(&dir).unwrap(), []);
    assert_eq!(store.take(&name, 10).unwrap(), None);
    assert!(!store.raise_counter(&name, 10).unwrap());
    assert_eq!(store.counter(&name).unwrap(), None);
}

#[test]
fn a_swap_wins_only_against_the_current_record() {
    let (mut store, key) = (connect(), Key::new(&make_unique_directory(), "7"));
    let first = create(&mut *store, &key);
    assert_eq!(store.swap(&key, None, &make_unique_text()).unwrap(), None);
    let second = store.swap(&key, Some(&first), &make_unique_text()).unwrap().unwrap();
    assert_eq!(store.swap(&key, Some(&first), &make_unique_text()).unwrap(), None);
    assert_eq!(store.read(&key).unwrap().as_ref(), Some(&second));

    let mut other = connect();
    let third = other.swap(&key, Some(&second), &make_unique_text()).unwrap().unwrap();
    assert_eq!(store.swap(&key, Some(&second), &make_unique_text()).unwrap(), None);
    assert_eq!(store.read(&key).unwrap(), Some(third));
}

#[test]
fn a_swap_does_not_bring_back_a_missing_record() {
    let (mut store, dir) = (connect(), make_unique_directory());
    let (elsewhere, key) = (create(&mut *store, &Key::new(&dir, "1")), Key::new(&dir, "2"));
    assert_eq!(store.swap(&key, Some(&elsewhere), &make_unique_text()).unwrap(), None);
    assert_eq!(store.read(&key).unwrap(), None);
}

#[test]
fn values_that_differ_only_in_case_are_different() {
    let (mut store, key) = (connect(), Key::new(&make_unique_directory(), "7"));
    let lower = store.swap(&key, None, "value").unwrap().unwrap();
    store.swap(&key, Some(&lower), "VALUE").unwrap().unwrap();
    assert_eq!(store.swap(&key, Some(&lower), &make_unique_text()).unwrap(), None);
}

#[test]
fn the_longest_key_and_value_come_back_unchanged() {
    let mut store = connect();
    let key = Key::new(&format!("namespaces/{:x<120}/workers", make_unique_text()), &"n".repeat(120));
    let value = format!("{:.<2000}", r#"{"who":"it's \"主机\" \\ ? $1 %s 🙂"};--"#);
    store.swap(&key, None, &value).unwrap().unwrap();
    assert_eq!(connect().read(&key).unwrap().unwrap().value, value);
    assert_eq!(store.list(&key.dir).unwrap()[0].0, key.name);
}

#[test]
fn no_two_clients_win_the_same_swap() {
    let (key, mut current, mut wins) = (Key::new(&make_unique_directory(), "7"), None, 0);
    for _ in 0..50 {
        let outcomes =
            run_concurrently(|store| store.swap(&key, current.as_ref(), &make_unique_text()).unwrap());
        let mut winners: Vec<Record> = outcomes.into_iter().flatten().collect();
        // On the file store, which takes no lock, clients can also all lose.
        assert!(winners.len() <= 1);
        wins += winners.len();
        current = winners.pop().or(current);
        assert_eq!(connect().read(&key).unwrap(), current);
        if wins == 3 {
            return;
        }
    }
    panic!("clients keep each other from winning");
}

#[test]
fn a_list_has_one_directory_and_records_fit_to_swap() {
    let (mut store, dir) = (connect(), make_unique_directory());
    let keys: Vec<_> = (0..150).map(|worker| (Key::new(&dir, &worker.to_string()), None)).collect();
    let value = make_unique_text();
    assert!(store.swap_each(&keys, &value).unwrap());
    create(&mut *store, &Key::new(&format!("{dir}-2"), "sibling"));
    create(&mut *store, &Key::new(dir.strip_suffix("/workers").unwrap(), "layout"));

    let listed: BTreeMap<String, Record> = connect().list(&dir).unwrap().into_iter().collect();
    assert_eq!(listed.len(), keys.len());
    assert!(keys.iter().all(|(key, _)| listed[&key.name].value == value));
    let swaps: Vec<_> =
        keys.into_iter().map(|(key, _)| (key.clone(), listed.get(&key.name).cloned())).collect();
    assert!(store.swap_each(&swaps, &make_unique_text()).unwrap());
}

#[test]
fn swapping_several_fails_if_any_has_changed() {
    let (mut store, dir) = (connect(), make_unique_directory());
    let swaps: Vec<_> = ["1", "2", "3"].map(|name| (Key::new(&dir, name), None)).into();
    let conflicting = create(&mut *store, &swaps[1].0);
    assert!(!store.swap_each(&swaps, &make_unique_text()).unwrap());
    assert_eq!(store.read(&swaps[1].0).unwrap(), Some(conflicting));
}

#[test]
fn the_clock_is_accurate() {
    let mut store = connect();
    let (before, store_ms, after) = (now_ms(), store.now_ms().unwrap(), now_ms());
    assert!((before - 2000..after + 2000).contains(&store_ms), "{store_ms} is not near {before}");
}

#[test]
fn a_counter_gives_adjacent_ranges_from_its_start() {
    let (mut store, name) = (connect(), make_unique_text());
    assert!(store.create_counter(&name, 0, 20).unwrap());
    assert_eq!(take(&mut *store, &name, 1).unwrap(), 0..1);
    assert!(!store.create_counter(&name, 0, 30).unwrap());
    assert_eq!(take(&mut *connect(), &name, 1000).unwrap(), 1..1001);
    assert_eq!(store.counter(&name).unwrap(), Some(Counter { next: 1001, step: Some(20) }));
}

#[test]
fn raising_never_lowers() {
    let (mut store, name) = (connect(), make_unique_text());
    store.create_counter(&name, 500, 10).unwrap();
    for (to, next) in [(99, 500), (499, 500), (500, 500), (501, 501), (1000, 1000), (999, 1000)] {
        assert!(store.raise_counter(&name, to).unwrap());
        assert_eq!(store.counter(&name).unwrap(), Some(Counter { next, step: Some(10) }));
    }
}

#[test]
fn numbers_above_2_to_the_53_are_exact() {
    let (mut store, name, start) = (connect(), make_unique_text(), (1 << 62) + 1);
    store.create_counter(&name, start, 1).unwrap();
    assert_eq!(take(&mut *store, &name, 2).unwrap(), start..start + 2);
    store.raise_counter(&name, start + 3).unwrap();
    store.raise_counter(&name, start + 2).unwrap();
    assert_eq!(take(&mut *store, &name, 1).unwrap(), start + 3..start + 4);
}

#[test]
fn a_counter_gives_its_last_numbers_and_never_wraps() {
    let (mut store, name, mut next) = (connect(), make_unique_text(), i64::MAX - 11);
    store.create_counter(&name, next, 1).unwrap();
    while next < i64::MAX {
        let numbers = take(&mut *store, &name, 1000).unwrap();
        assert!(numbers.start == next && !numbers.is_empty());
        next = numbers.end;
    }
    assert_eq!(take(&mut *store, &name, 1000).unwrap_err().kind(), ErrorKind::Exhausted);
    assert_eq!(connect().counter(&name).unwrap().unwrap().next, i64::MAX);
}

#[test]
fn concurrent_clients_create_a_counter_once_and_never_share_a_number() {
    let (name, deadline) = (make_unique_text(), Instant::now() + TIMEOUT);
    let created = run_concurrently(|store| store.create_counter(&name, 1, 10).unwrap());
    assert_eq!(created.iter().filter(|created| **created).count(), 1);
    let taken = run_concurrently(|store| {
        let mut numbers = Vec::new();
        while numbers.len() < 70 {
            match take(store, &name, 7) {
                Ok(range) => numbers.extend(range),
                // A store without an atomic add gives up after losing many swaps in a row.
                Err(error) => assert!(error.is_retryable() && Instant::now() < deadline, "{error}"),
            }
        }
        numbers
    });
    assert_eq!(taken.concat().into_iter().collect::<HashSet<_>>(), (1..=70 * CLIENT_COUNT as i64).collect());
}

#[test]
fn special_characters_in_names_are_preserved() {
    let (mut store, stem) = (connect(), make_unique_text());
    let odd = [
        "a", "A", "á", "a b", "a/b", "a/../b", "a%2fb", "'; --", "\"`\\", "%", "_", "?", "{x}", "订单", "🙂",
        "🙃",
    ];
    let mut names: Vec<String> = odd.iter().map(|name| format!("{stem}{name}")).collect();
    names.extend(['甲', '乙'].map(|last| format!("{stem:号<127}{last}")));
    for (start, name) in (0..).zip(&names) {
        assert!(store.create_counter(name, start * 100, 1).unwrap(), "{name}");
    }
    for (start, name) in (0..).zip(&names) {
        assert_eq!(take(&mut *store, name, 1).unwrap().start, start * 100, "{name}");
    }
}

#[test]
fn counters_are_listed_by_the_users_names() {
    let (mut store, prefix) = (connect(), make_unique_text());
    let names = ["A/b", "a~41%41", "订单"].map(|name| format!("{prefix}{name}"));
    for name in &names {
        store.create_counter(name, 7, 3).unwrap();
    }
    let mut listed = connect().list_counters().unwrap();
    listed.retain(|(name, _)| name.starts_with(&prefix));
    listed.sort_by(|a, b| a.0.cmp(&b.0));
    assert_eq!(listed, names.map(|name| (name, Counter { next: 7, step: Some(3) })));
}

#[test]
fn inspection_finds_no_failure() {
    let findings = rimeid::binding::store::inspect(&get_url(), TIMEOUT);
    let names: Vec<_> = findings.iter().map(|finding| finding.name).collect();
    assert_eq!(names, ["connection", "tls", "rights", "durability", "server_version", "replicas"]);
    assert!(findings.iter().all(|finding| finding.status != Status::Failed), "{findings:?}");
}

#[test]
fn an_increment_writes_a_valid_record_or_nothing() {
    let json_prefix = r#"{"pattern":"%Y年 'it''s' \\ ?","next":"#;
    let encode = |number: i64| {
        let body = format!("0123456789abcdef {json_prefix}{number}}}");
        format!("rimeid 1 {:08x} {body}", crc32fast::hash(body.as_bytes()))
    };
    let (mut store, key) = (connect(), Key::new(&make_unique_directory(), "orders"));
    let increment = Increment { json_prefix: json_prefix.into(), count: 1907, max_value: 105_000 };
    assert_eq!(store.increment(&key, &increment).unwrap(), None);
    let first = store.swap(&key, None, &encode(100_000)).unwrap().unwrap();
    let other_prefix = Increment { json_prefix: json_prefix.replace('Y', "y"), ..increment.clone() };
    assert_eq!(store.increment(&key, &other_prefix).unwrap(), None);

    let is_supported = matches!(get_url().scheme, Scheme::MySql | Scheme::Postgres | Scheme::Redis);
    let sums: Vec<i64> = (0..3).filter_map(|_| store.increment(&key, &increment).unwrap()).collect();
    assert_eq!(sums, if is_supported { vec![101_907, 103_814] } else { vec![] });
    let record = store.read(&key).unwrap().unwrap();
    assert_eq!(record.value, encode(*sums.last().unwrap_or(&100_000)));

    if is_supported {
        // A client that only swaps, as release 0.1.0 does, sees the increment as a conflict.
        assert_eq!(store.swap(&key, Some(&first), &encode(100_001)).unwrap(), None);
    }

    // A damaged number is never issued, and never gets a valid checksum.
    store.swap(&key, Some(&record), &encode(100_900).replace("100900}", "100000}")).unwrap().unwrap();
    assert!(!matches!(store.increment(&key, &increment), Ok(Some(_))));
    assert_ne!(connect().read(&key).unwrap().unwrap().value, encode(101_907));
}

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use std::sync::atomic::Ordering::SeqCst;

use rimeid::ErrorKind::*;
use rimeid::binding::admin;
use rimeid::{Options, Snowflake};

use crate::{Host, assert_distinct, assert_fails, get_number, now_ms, take_concurrently};

fn time_of(ids: &Snowflake, id: i64) -> i64 {
    ids.layout().decode(id as u64).unwrap().unix_ms
}

#[test]
fn an_id_has_the_tick_of_its_call() {
    let host = Host::new();
    let ids = host.snowflake().worker(7).build().unwrap();
    for round in 0..500_000 {
        let (before, id, after) = (now_ms(), ids.next().unwrap(), now_ms());
        assert!((before..=after).contains(&time_of(&ids, id)), "round {round}");
    }
}

#[test]
fn threads_and_objects_share_a_worker() {
    let host = Host::new();
    assert_distinct(take_concurrently(4, 2500, || {
        host.snowflake().worker(1).build().unwrap().next().unwrap()
    }));
    let ids = host.snowflake().worker(1).build().unwrap();
    assert_distinct(take_concurrently(8, 200_000, || ids.next().unwrap()));
}

#[test]
fn every_layout_and_width_stays_in_its_workers() {
    let host = Host::new();
    for (layout, worker, width) in
        [("default", 5, 3), ("js", 29, 3), ("sonyflake", 9, 1), ("sonyflake", 70, 3), ("mastodon", 0, 1)]
    {
        let ids =
            host.snowflake().namespace(layout).layout(layout).worker(worker).width(width).build().unwrap();
        let mut all = ids.next_many(15_000).unwrap();
        all.extend((0..1000).map(|_| ids.next().unwrap()));
        assert!(all.is_sorted_by(|a, b| a < b), "{layout}");
        let mut workers: Vec<u64> =
            all.iter().map(|id| ids.layout().decode(*id as u64).unwrap().worker).collect();
        workers.sort_unstable();
        workers.dedup();
        assert!(workers.iter().all(|used| (worker..worker + width).contains(used)), "{layout}: {workers:?}");
        assert!(time_of(&ids, all[all.len() - 1]) <= now_ms(), "{layout}");
    }
}

#[test]
fn shards_are_even_when_calls_come_in_pairs() {
    let host = Host::new();
    let ids = host.snowflake().worker(1).build().unwrap();
    let mut shards = [0; 4];
    for _ in 0..2000 {
        shards[ids.next().unwrap() as usize % 4] += 1;
        ids.next().unwrap();
        sleep(Duration::from_millis(1));
    }
    assert!(shards.iter().all(|count| (380..620).contains(count)), "{shards:?}");
}

#[test]
fn a_lost_host_file_costs_at_most_one_reservation() {
    let host = Host::new();
    let mut last = 0;
    for restart in 0..30 {
        _ = fs::remove_dir_all(host.path("run"));
        // Another timeout makes it a generator that shares nothing in memory with the last.
        let ids = host.snowflake().worker(1).timeout(format!("{}s", 10 + restart)).build().unwrap();
        let id = ids.next().unwrap();
        assert!(id > last);
        assert!(time_of(&ids, id) - now_ms() < 1100);
        last = id;
    }
}

#[test]
fn a_damaged_record_is_never_a_fresh_start() {
    let host = Host::new();
    let last = host.snowflake().worker(1).build().unwrap().next().unwrap();
    let record = host.path("state/namespaces/default/workers/1");
    let text = fs::read_to_string(&record).unwrap();
    for damaged in ["", &text[..text.len() / 2], &text.replace("\"ceiling_ms\":1", "\"ceiling_ms\":")] {
        fs::write(&record, damaged).unwrap();
        _ = fs::remove_dir_all(host.path("run"));
        assert_fails(host.snowflake().worker(1).timeout("9s").build(), StoreUnsafe, "damaged");
    }
    let mut options = Options::new();
    options.set("worker", 1).unwrap();
    options.set("state_dir", host.path("state").display()).unwrap();
    options.set("runtime_dir", host.path("run").display()).unwrap();
    admin::reset(&options).unwrap();
    assert!(host.snowflake().worker(1).timeout("9s").build().unwrap().next().unwrap() > last);
}

#[test]
fn overlapping_widths_do_not_run_together() {
    let host = Host::new();
    let narrow = host.snowflake().worker(3).build().unwrap();
    let mut last = narrow.next().unwrap();
    std::thread::scope(|scope| {
        let wide = scope.spawn(|| host.snowflake().worker(0).width(8).build());
        // An idle worker would be handed over once its reservation had passed.
        while !wide.is_finished() {
            last = narrow.next().unwrap();
            sleep(Duration::from_millis(1));
        }
        assert_fails(wide.join().unwrap(), WorkerInUse, "0-7");
    });
    narrow.release().unwrap();
    assert!(host.snowflake().worker(0).width(8).build().unwrap().next().unwrap() > last);
}

#[test]
fn a_namespace_keeps_its_layout() {
    let host = Host::new();
    host.snowflake().worker(1).build().unwrap();
    assert_fails(host.snowflake().worker(2).layout("twitter").build(), LayoutMismatch, "layout default");
    host.snowflake().worker(2).layout("twitter").namespace("Other").build().unwrap();
}

#[test]
fn above_guards_a_migration() {
    let host = Host::new();
    assert_fails(
        host.snowflake().worker(1).above(1541815603606036480_i64 << 2).build(),
        InvalidOption,
        "above=",
    );
    let old = Host::new().snowflake().worker(1000).build().unwrap().next().unwrap();
    assert!(host.snowflake().worker(1).above(old).build().unwrap().next().unwrap() > old);
}

#[test]
fn a_layout_that_runs_out_is_exhausted() {
    let host = Host::new();
    let layout = format!("time=11,worker=1,sequence=4,epoch={}", now_ms());
    let ids = host.snowflake().worker(1).layout(&layout).build().unwrap();
    let issued: Vec<i64> = std::iter::from_fn(|| ids.next().ok()).collect();
    assert!(!issued.is_empty() && issued.is_sorted() && issued[issued.len() - 1] < 1 << 16);
    assert_fails(ids.next(), Exhausted, "ends at");
    assert_fails(
        host.snowflake().worker(1).layout("time=41,worker=1,sequence=4,epoch=2999-01-01").build(),
        InvalidOption,
        "future",
    );
}

#[test]
fn hosts_lease_distinct_workers_and_give_them_back() {
    let shared = Host::new();
    let hosts: Vec<Host> = (0..3).map(|_| Host::new()).collect();
    let lease = |host: &Host| host.snowflake().coordinator(shared.store()).worker_range("4-5").build();
    let (first, second) = (lease(&hosts[0]).unwrap(), lease(&hosts[1]).unwrap());
    assert_eq!(get_number(first.stats(), "worker") + get_number(second.stats(), "worker"), 9);
    assert_fails(lease(&hosts[2]), NoFreeWorker, "frees at");
    let (worker, last) = (get_number(first.stats(), "worker"), first.next().unwrap());
    first.release().unwrap();
    let third = lease(&hosts[2]).unwrap();
    assert_eq!(get_number(third.stats(), "worker"), worker);
    assert!(third.next().unwrap() > last);
    assert_fails(first.next(), NoFreeWorker, "frees at");
}

#[test]
fn an_idle_lease_is_renewed_until_its_generator_is_dropped() {
    let (host, competitor) = (Host::new(), Host::new());
    let lease = |on: &Host| on.snowflake().coordinator(host.store()).worker(4).lease("5s").build();
    let ids = lease(&host).unwrap();
    sleep(Duration::from_millis(5500));
    assert_fails(lease(&competitor), WorkerInUse, "worker 4");
    drop(ids);
    wait_until(|| lease(&competitor).is_ok());
}

#[test]
fn fallback_ids_have_the_highest_worker_and_a_past_time() {
    let host = Host::new();
    fs::write(host.path("store"), "not a directory").unwrap();
    assert_fails(host.snowflake().coordinator(host.store()).build(), StoreUnavailable, "cannot use");
    let ids = host.snowflake().coordinator(host.store()).fallback("Random").build().unwrap();
    for id in ids.next_many(100).unwrap() {
        assert_eq!(ids.layout().decode(id as u64).unwrap().worker, 1023);
        assert!(id > 0 && time_of(&ids, id) < now_ms());
    }
    assert_eq!(get_number(ids.stats(), "fallbacks"), 100);
    fs::remove_file(host.path("store")).unwrap();
    wait_until(|| ids.layout().decode(ids.next().unwrap() as u64).unwrap().worker < 1023);
}

#[test]
fn threads_that_race_with_releases_and_reused_mappings_repeat_nothing() {
    let host = Host::new();
    let coordinator = host.store();
    let build =
        |namespace: &str| host.snowflake().coordinator(&coordinator).namespace(namespace).timeout("60s");
    let (ids, other) = (
        build("a").worker_range("0-99").build().unwrap(),
        build("b").worker_range("100-199").build().unwrap(),
    );
    let is_done = std::sync::atomic::AtomicBool::new(false);
    let taken = std::thread::scope(|scope| {
        let take_until_done = || {
            let taken = std::iter::from_fn(|| (!is_done.load(SeqCst)).then(|| ids.next().unwrap()));
            taken.take(2_000_000).collect::<Vec<_>>()
        };
        let threads = [(); 3].map(|()| scope.spawn(take_until_done));
        for _ in 0..40 {
            ids.release().unwrap();
            other.release().unwrap();
            other.next().unwrap();
        }
        is_done.store(true, SeqCst);
        threads.map(|thread| thread.join().unwrap()).concat()
    });
    assert!(taken.iter().all(|id| id >> 12 & 1023 < 100), "an ID came from the other generator's mapping");
    assert_distinct(taken);
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let started_at = std::time::Instant::now();
    while !condition() {
        assert!(started_at.elapsed() < Duration::from_secs(60), "timed out");
        sleep(Duration::from_millis(50));
    }
}

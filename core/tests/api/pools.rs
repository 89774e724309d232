use std::thread::sleep;
use std::time::Duration;

use rimeid::{ErrorKind, Pool, Sequence};

use crate::{Host, assert_distinct, assert_fails, get_number, now_ms, take_concurrently};

#[test]
fn pools_and_plain_calls_share_a_worker() {
    let host = Host::new();
    let ids = host.snowflake().worker(1).build().unwrap();
    let pools = [Pool::builder(&ids).build().unwrap(), Pool::builder(&ids).max_age("50ms").build().unwrap()];
    std::thread::scope(|scope| {
        let pooled = pools
            .each_ref()
            .map(|pool| scope.spawn(|| take_concurrently(16, 30_000, || pool.next().unwrap())));
        let mut all = take_concurrently(2, 100_000, || ids.next().unwrap());
        all.extend(pooled.into_iter().flat_map(|thread| thread.join().unwrap()));
        assert_distinct(all);
    });
    assert_fails(
        rimeid::binding::Generator::from(&pools[0]).create_pool(&Default::default()),
        ErrorKind::InvalidOption,
        "source",
    );
}

#[test]
fn a_burst_after_a_quiet_second_takes_no_wait() {
    let host = Host::new();
    let ids = host.snowflake().worker(1).lease("5m").coordinator(host.store()).build().unwrap();
    let pool = Pool::builder(&ids).build().unwrap();
    sleep(Duration::from_secs(1));
    let began_ms = now_ms();
    let burst: Vec<i64> =
        (0..1_000_000).map(|_| pool.try_next().unwrap().expect("it would have waited")).collect();
    assert!(burst.is_sorted_by(|a, b| a < b));
    let time_of = |id: i64| ids.layout().decode(id as u64).unwrap().unix_ms;
    assert!(time_of(burst[0]) >= began_ms - 1000 && time_of(burst[999_999]) <= now_ms());
}

#[test]
fn a_block_does_not_outlive_max_age() {
    let host = Host::new();
    let ids = host.snowflake().worker(1).build().unwrap();
    let pool = Pool::builder(&ids).build().unwrap();
    for _ in 0..2 {
        (0..5000).for_each(|_| _ = pool.next().unwrap());
        sleep(Duration::from_millis(1100));
        let (before, id, after) = (now_ms(), pool.next().unwrap(), now_ms());
        assert!((before - 1000..=after).contains(&ids.layout().decode(id as u64).unwrap().unix_ms));
    }
}

#[test]
fn batches_and_single_calls_rise_together() {
    let host = Host::new();
    let pool = Pool::builder(host.snowflake().worker(1).build().unwrap()).build().unwrap();
    let mut all = Vec::new();
    for count in 0..300 {
        all.extend((0..count).map(|_| pool.next().unwrap()));
        all.extend(pool.next_many(count).unwrap());
    }
    assert!(all.is_sorted_by(|a, b| a < b));
}

#[test]
fn short_lived_threads_waste_no_numbers() {
    let host = Host::new();
    let sequence = Sequence::builder("s").store(host.store()).start(1).build().unwrap();
    let pool = Pool::builder(&sequence).build().unwrap();
    let taken =
        (0..10_000).map(|_| std::thread::scope(|scope| scope.spawn(|| pool.next().unwrap()).join().unwrap()));
    assert!(taken.eq(1..=10_000));
    assert_eq!(get_number(pool.stats(), "max_age_ms"), 1000);
}

#[test]
fn many_pools_on_one_thread_keep_their_blocks_apart() {
    let host = Host::new();
    let sequence = Sequence::builder("s").store(host.store()).start(1).build().unwrap();
    let mut pools: Vec<Pool> = (0..40).map(|_| Pool::builder(&sequence).build().unwrap()).collect();
    let mut all = Vec::new();
    for round in 0..200 {
        // The new pool takes over a slot in which this thread still has part of a block.
        pools[round % 7] = Pool::builder(&sequence).build().unwrap();
        for pool in &pools {
            all.extend((0..round % 5).map(|_| pool.next().unwrap()));
        }
    }
    assert_distinct(all);
}

#[test]
fn a_static_pool_keeps_off_past_ticks_that_a_lease_on_the_machine_may_have_used() {
    let host = Host::new();
    let base = || host.snowflake().layout("time=41,worker=3,sequence=2");
    let fixed = base().worker(1).build().unwrap();
    let leased = base().coordinator(host.store()).worker_range("1-2").build().unwrap();
    let mut all = Vec::new();
    // The lease has worker 1 once the idle static worker's reservation has lapsed, and then moves on.
    for expected in [1, 2] {
        while get_number(leased.stats(), "worker") != expected {
            leased.release().unwrap();
            all.extend(leased.next_many(40).unwrap());
        }
    }
    let pool = Pool::builder(&fixed).max_age("1h").build().unwrap();
    let last = all[all.len() - 1];
    all.extend(std::iter::repeat_with(|| pool.next().unwrap()).take_while(|id| *id < last));
    assert_distinct(all);
}

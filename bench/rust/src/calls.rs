//! What each call costs.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use rimeid::{Layout, OrderNumbers, Sequence, Sequences, Snowflake};

use crate::burst::{
    Burst, create_burst, measure_time, measure_time_over, print_ratios, print_time, repeat_1000,
};
use crate::{create_pool, create_snowflake, parse_options, peers};

pub fn measure_ratios() {
    let (generator, me) = (create_snowflake(), peers::snowflake_me());
    let peer_bursts = vec![
        (peers::SNOWFLAKED, repeat_1000(peers::snowflaked())),
        (peers::FERROID_DIRECT, repeat_1000(peers::ferroid_direct())),
        (peers::SNOWFLAKE_ME, repeat_1000(|| me.next_id().unwrap())),
        (peers::FERROID_CACHED, repeat_1000(peers::ferroid_cached())),
    ];
    print_ratios("next", 2.3, repeat_1000(|| generator.next().unwrap()), 3, peer_bursts);

    let pool = create_pool(generator.clone());
    let peer_bursts = vec![
        (peers::FERROID_CACHED, repeat_1000(peers::ferroid_cached())),
        (peers::FERROID_BASIC, repeat_1000(peers::ferroid_basic())),
        ("the loop with no call in it", repeat_1000(|| 0_i64)),
    ];
    print_ratios("Pool::next", 4.0, repeat_1000(|| pool.next().unwrap()), 1, peer_bursts);
    let peer_bursts = vec![(peers::FERROID_CACHED, with_warm_up(repeat_1000(peers::ferroid_cached())))];
    print_ratios(
        "Pool::next, the second of two bursts",
        4.0,
        with_warm_up(repeat_1000(|| pool.next().unwrap())),
        0,
        peer_bursts,
    );
    let peer_bursts = vec![(peers::SNOWFLAKED, create_burst(1, 1, peers::snowflaked()))];
    print_ratios(
        "a lone next after a pause",
        2.3,
        create_burst(1, 1, || generator.next().unwrap()),
        0,
        peer_bursts,
    );

    let batch = || {
        let (me, mut reused) = (&me, Vec::with_capacity(1000));
        create_burst(1, 1000, move || {
            reused.clear();
            me.next_ids_into(1000, black_box(&mut reused)).unwrap();
        })
    };
    let peer_bursts = vec![(peers::SNOWFLAKE_ME, with_warm_up(batch()))];
    print_ratios("fill, per ID", 4.0, with_warm_up(fill(&generator, 1, 1000)), 1, peer_bursts);
    print_ratios(
        "fill after a pause, per ID",
        4.0,
        fill(&generator, 1, 1000),
        0,
        vec![(peers::SNOWFLAKE_ME, batch())],
    );
}

/// Times the second of two bursts, since a very short one is mostly cache misses after a pause.
fn with_warm_up(mut burst: Burst) -> Burst {
    Box::new(move || {
        burst();
        burst()
    })
}

fn fill(generator: &Snowflake, calls: u32, count: u32) -> Burst<'_> {
    let mut ids = vec![0; count as usize];
    create_burst(calls, count, move || generator.fill(black_box(&mut ids)).unwrap())
}

pub fn measure_times() {
    let (generator, worker) = (create_snowflake(), parse_options(&["worker=7"]));
    rimeid::configure(&worker).unwrap();
    measure_time("next_id", repeat_1000(|| rimeid::next_id().unwrap()));
    measure_time("Snowflake::new", create_burst(100, 1, || Snowflake::new(&worker).unwrap()));
    measure_time("Pool::new", create_burst(100, 1, || create_pool(generator.clone())));
    measure_time("fill(1), per ID", fill(&generator, 1000, 1));
    measure_time("fill(10), per ID", fill(&generator, 100, 10));
    measure_time_over("fill(1000000), per ID", 3, fill(&generator, 1, 1_000_000));
    measure_time("next_many(1000), per ID", create_burst(1, 1000, || generator.next_many(1000).unwrap()));
    measure_time("stats", create_burst(100, 1, || generator.stats()));
    measure_time("next, two threads at once", create_contended_burst(&generator));

    let (layout, id) = (Layout::default(), generator.next().unwrap().cast_unsigned());
    let (text, unix_ms) = (rimeid::to_text(id), layout.decode(id).unwrap().unix_ms);
    measure_time("Layout::decode", repeat_1000(|| black_box(&layout).decode(black_box(id)).unwrap()));
    measure_time(
        "Layout::compose",
        repeat_1000(|| black_box(&layout).compose(black_box(unix_ms), 7, 0).unwrap()),
    );
    measure_time("to_text", repeat_1000(|| rimeid::to_text(black_box(id))));
    measure_time("from_text", repeat_1000(|| rimeid::from_text(black_box(&text)).unwrap()));
    measure_time("uuid4", repeat_1000(rimeid::uuid4));
    measure_time("uuid7", repeat_1000(rimeid::uuid7));
    measure_time("object_id", repeat_1000(rimeid::object_id));

    let start = parse_options(&["start=1"]);
    let (sequence, by_tag) = (Sequence::new("bench", &start).unwrap(), Sequences::new(&start).unwrap());
    let pooled = create_pool(sequence.clone());
    measure_time("Sequence::next, file store", repeat_1000(|| sequence.next().unwrap()));
    measure_time("Pool::next of a Sequence, file store", repeat_1000(|| pooled.next().unwrap()));
    measure_time("Sequences::next, file store", repeat_1000(|| by_tag.next("bench").unwrap()));
    for (step, calls) in [("step=1", 1), ("step=10000", 1000)] {
        let numbers = OrderNumbers::new(step, &parse_options(&[step, "digits=9"])).unwrap();
        measure_time(
            &format!("OrderNumbers::next, file store, {step}"),
            create_burst(calls, 1, || numbers.next().unwrap()),
        );
    }

    measure_time_over(
        "next after 1.2 s idle, static worker",
        5,
        with_idle_delay(create_burst(1, 1, || generator.next().unwrap())),
    );
    measure_tail_latency("next", || generator.next().unwrap());
    measure_tail_latency("Sequence::next", || sequence.next().unwrap());
}

/// An idle static worker lets its reservation expire, so its next call waits for the disk.
fn with_idle_delay(mut burst: Burst) -> Burst {
    Box::new(move || {
        std::thread::sleep(Duration::from_millis(1200));
        burst()
    })
}

/// A burst while another thread takes as many IDs from the same generator.
fn create_contended_burst(generator: &Snowflake) -> Burst<'_> {
    Box::new(move || {
        let ready = AtomicU32::new(0);
        let burst = || {
            let mut burst = repeat_1000(|| generator.next().unwrap());
            ready.fetch_add(1, Ordering::Relaxed);
            while ready.load(Ordering::Relaxed) < 2 {
                std::hint::spin_loop();
            }
            burst()
        };
        std::thread::scope(|scope| {
            let other = scope.spawn(burst);
            burst().max(other.join().unwrap())
        })
    })
}

/// The slowest calls of a steady 100,000 a second, over several renewals or refills.
fn measure_tail_latency(call: &str, next: impl Fn() -> i64) {
    next();
    let start = Instant::now();
    let sample = |index| {
        while start.elapsed() < Duration::from_micros(10) * index {}
        let before = Instant::now();
        black_box(next());
        before.elapsed().as_nanos() as f64
    };
    let mut ns: Vec<f64> = (0..300_000).map(sample).collect();
    ns.sort_by(f64::total_cmp);
    print_time(&format!("{call} at 100,000 a second, p99.99"), ns[ns.len() - ns.len() / 10_000]);
    print_time(&format!("{call} at 100,000 a second, maximum"), ns[ns.len() - 1]);
}

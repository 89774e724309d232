//! Call cost: the median of bursts that are 2 ms apart, so that none exhausts a tick.

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde_json::json;

const BURSTS: usize = 300;

/// Runs one burst, and returns the nanoseconds that an ID took.
pub type Burst<'a> = Box<dyn FnMut() -> f64 + 'a>;

/// A burst of `calls` calls that give `ids` IDs each.
pub fn create_burst<'a, T>(calls: u32, ids: u32, mut call: impl FnMut() -> T + 'a) -> Burst<'a> {
    Box::new(move || {
        let start = Instant::now();
        for _ in 0..calls {
            black_box(call());
        }
        start.elapsed().as_nanos() as f64 / f64::from(calls * ids)
    })
}

pub fn repeat_1000<'a, T>(call: impl FnMut() -> T + 'a) -> Burst<'a> {
    create_burst(1000, 1, call)
}

/// Runs the subjects round-robin, after a warm-up.
fn measure_medians(mut subjects: Vec<Burst>, bursts: usize) -> Vec<f64> {
    let mut samples = vec![Vec::new(); subjects.len()];
    for _ in 0..bursts + bursts / 6 {
        for (subject, samples) in subjects.iter_mut().zip(&mut samples) {
            std::thread::sleep(Duration::from_millis(2));
            samples.push(subject());
        }
    }
    let median = |mut samples: Vec<f64>| {
        let measured = &mut samples[bursts / 6..];
        measured.sort_by(f64::total_cmp);
        (measured[bursts / 2] * 1000.0).round() / 1000.0
    };
    samples.into_iter().map(median).collect()
}

/// Prints a row for each peer. The target goes to the fastest of the first `comparable`.
pub fn print_ratios<'a>(
    call: &str,
    target: f64,
    rimeid_burst: Burst<'a>,
    comparable: usize,
    peers: Vec<(&str, Burst<'a>)>,
) {
    let (names, mut subjects): (Vec<_>, Vec<_>) = peers.into_iter().unzip();
    subjects.insert(0, rimeid_burst);
    let ns = measure_medians(subjects, BURSTS);
    let fastest = (0..comparable).min_by(|&a, &b| ns[a + 1].total_cmp(&ns[b + 1]));
    for (index, peer) in names.iter().enumerate() {
        let target = (Some(index) == fastest).then_some(target);
        let row = json!({
            "kind": "ratio", "language": "Rust", "call": call, "ns": ns[0],
            "peer": peer, "peer_ns": ns[index + 1], "target": target,
        });
        println!("{row}");
    }
}

pub fn measure_time(call: &str, burst: Burst) {
    measure_time_over(call, BURSTS, burst);
}

pub fn measure_time_over(call: &str, bursts: usize, burst: Burst) {
    print_time(call, measure_medians(vec![burst], bursts)[0]);
}

pub fn print_time(call: &str, ns: f64) {
    println!("{}", json!({ "kind": "time", "language": "Rust", "call": call, "ns": ns }));
}

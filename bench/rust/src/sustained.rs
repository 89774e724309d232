//! One second at the maximum rate: IDs per second, duplicates, and how far the last ID is ahead of the clock.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rimeid::{Layout, Snowflake};
use serde_json::json;

use crate::{create_pool, create_snowflake, parse_options, peers};

const LIBRARIES: [&str; 5] =
    ["rimeid", peers::SNOWFLAKED, peers::FERROID_DIRECT, peers::FERROID_CACHED, peers::SNOWFLAKE_ME];

/// What one thread took: the first and last of each run of consecutive IDs, so that hundreds of millions fit.
struct RunResult {
    runs: Vec<[u64; 2]>,
    ended_ms: u64,
}

fn get_now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64
}

fn take_for_a_second(start_ms: u64, next: &impl Fn() -> u64) -> RunResult {
    std::thread::sleep(Duration::from_millis(start_ms.saturating_sub(get_now_ms())));
    let first = next();
    let (mut runs, mut run) = (Vec::with_capacity(1 << 22), [first, first]);
    while get_now_ms() < start_ms + 1000 {
        for _ in 0..1000 {
            let id = next();
            if id != run[1] + 1 {
                runs.push(run);
                run[0] = id;
            }
            run[1] = id;
        }
    }
    runs.push(run);
    RunResult { runs, ended_ms: get_now_ms() }
}

fn run_on_threads(threads: usize, start_ms: u64, next: impl Fn() -> u64 + Sync) -> Vec<RunResult> {
    std::thread::scope(|scope| {
        let running: Vec<_> =
            (0..threads).map(|_| scope.spawn(|| take_for_a_second(start_ms, &next))).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn run_library_on_threads(library: &str, threads: usize, start_ms: u64) -> Vec<RunResult> {
    match library {
        peers::SNOWFLAKED => run_on_threads(threads, start_ms, peers::snowflaked()),
        peers::FERROID_DIRECT => run_on_threads(threads, start_ms, peers::ferroid_direct()),
        peers::FERROID_CACHED => run_on_threads(threads, start_ms, peers::ferroid_cached()),
        peers::SNOWFLAKE_ME => {
            let generator = peers::snowflake_me();
            run_on_threads(threads, start_ms, || generator.next_id().unwrap().as_u64())
        }
        _ => {
            let generator = create_snowflake();
            run_on_threads(threads, start_ms, || generator.next().unwrap().cast_unsigned())
        }
    }
}

/// Writes what this process took to standard output, as 64-bit words.
pub fn run_child(library: &str, start_ms: u64) {
    let taken = run_library_on_threads(library, 1, start_ms).remove(0);
    let words = [taken.ended_ms].into_iter().chain(taken.runs.into_iter().flatten());
    std::io::stdout().write_all(&words.flat_map(u64::to_ne_bytes).collect::<Vec<_>>()).unwrap();
}

fn run_in_processes(library: &str, processes: usize, start_ms: u64) -> Vec<RunResult> {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["child", library, &start_ms.to_string()]).stdout(Stdio::piped());
    let children: Vec<_> = (0..processes).map(|_| command.spawn().unwrap()).collect();
    let read = |child: std::process::Child| {
        let bytes = child.wait_with_output().unwrap().stdout;
        let words: Vec<u64> = bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
        RunResult { ended_ms: words[0], runs: words[1..].as_chunks().0.to_vec() }
    };
    children.into_iter().map(read).collect()
}

/// Runs `work`, which starts at the time that it is given. Prints a row, and returns IDs per second.
fn measure_and_print(library: &str, setup: &str, work: impl FnOnce(u64) -> Vec<RunResult>) -> f64 {
    let start_ms = get_now_ms() + 100;
    let taken = work(start_ms);
    let layout: Layout = if library == "rimeid" { "default" } else { "twitter" }.parse().unwrap();
    let lead = |taken: &RunResult| {
        layout.decode(taken.runs.last().unwrap()[1]).unwrap().unix_ms - taken.ended_ms as i64
    };
    let lead_ms = taken.iter().map(lead).max().unwrap().max(0);
    let elapsed_ms = taken.iter().map(|taken| taken.ended_ms).max().unwrap() - start_ms;

    let mut runs: Vec<_> = taken.into_iter().flat_map(|taken| taken.runs).collect();
    runs.sort_unstable();
    let (mut count, mut duplicates, mut seen_below) = (0, 0, 0);
    for [first, last] in runs {
        count += last + 1 - first;
        duplicates += seen_below.min(last + 1).saturating_sub(first);
        seen_below = seen_below.max(last + 1);
    }
    let per_second = count * 1000 / elapsed_ms;
    let row = json!({
        "kind": "sustained", "language": "Rust", "library": library, "setup": setup,
        "per_second": per_second, "duplicates": duplicates, "lead_ms": lead_ms,
    });
    println!("{row}");
    per_second as f64
}

pub fn measure_all() {
    // First, so that the pool has few unspent past ticks to add to its second.
    let wide = create_pool(Snowflake::new(&parse_options(&["worker=64", "width=64"])).unwrap());
    let rimeid_rate = measure_and_print("rimeid", "width=64, pool, 2 threads", |start_ms| {
        run_on_threads(2, start_ms, || wide.next().unwrap().cast_unsigned())
    });
    let mut best = ("", 0.0);
    for library in LIBRARIES {
        for (threads, setup) in [(1, "1 process"), (2, "2 threads")] {
            let rate = measure_and_print(library, setup, |start_ms| {
                run_library_on_threads(library, threads, start_ms)
            });
            if library != "rimeid" && rate > best.1 {
                best = (library, rate);
            }
        }
        measure_and_print(library, "4 processes, one worker", |start_ms| {
            run_in_processes(library, 4, start_ms)
        });
    }
    measure_and_print("rimeid", "2 processes, one worker", |start_ms| {
        run_in_processes("rimeid", 2, start_ms)
    });
    let row = json!({
        "kind": "ratio", "language": "Rust", "call": "sustained, width=64, pool, 2 threads, per ID",
        "ns": 1e9 / rimeid_rate, "peer": best.0, "peer_ns": 1e9 / best.1, "target": 50,
    });
    println!("{row}");
}

//! Real forks: a child repeats nothing of its parent's or its siblings', and waits for no lock of theirs.
#![cfg(unix)]

use std::collections::HashSet;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rimeid::binding::Generator;
use rimeid::{OrderNumbers, Sequence, Snowflake};
use tempfile::TempDir;

type Source = Box<dyn Fn() -> String + Sync>;

/// Every kind of ID, and a directory for what each process takes.
struct Generators {
    dir: TempDir,
    sources: Vec<(&'static str, Source)>,
}

impl Generators {
    fn new(step: i64) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let store = format!("file://{}/store", dir.path().display());
        let host = || Snowflake::builder().state_dir(dir.path()).runtime_dir(dir.path()).timeout("60s");
        let fixed = host().worker(7).build().unwrap();
        let leased = host().namespace("leased").coordinator(&store).lease("1s").build().unwrap();
        let sequence =
            Sequence::builder("ids").store(&store).timeout("60s").start(1).step(step).max_step(step);
        let sequence = sequence.build().unwrap();
        let orders = OrderNumbers::builder("orders").store(&store).timeout("60s").digits(12).step(step);
        let orders = orders.build().unwrap();
        // No timer ends a block before the fork has had the chance to copy it.
        let pool = |source: Generator| {
            let mut options = rimeid::Options::new();
            options.set("max_age", "1h").unwrap();
            source.create_pool(&options).unwrap()
        };
        let numbers = |ids: Generator| Box::new(move || ids.next().unwrap().to_string()) as Source;
        let sources: Vec<(_, Source)> = vec![
            ("static", numbers(pool((&fixed).into()).into())),
            ("static", numbers(fixed.into())),
            ("leased", numbers(leased.into())),
            ("sequence", numbers(pool((&sequence).into()).into())),
            ("sequence", numbers(sequence.into())),
            ("order", Box::new(move || orders.next().unwrap())),
            ("uuid4", Box::new(|| rimeid::uuid4().to_string())),
            ("uuid7", Box::new(|| rimeid::uuid7().to_string())),
            ("object", Box::new(|| rimeid::object_id().to_string())),
        ];
        fs::create_dir(dir.path().join("taken")).unwrap();
        Self { dir, sources }
    }

    /// Takes `count` IDs of each kind, a line each.
    fn take(&self, count: usize) -> String {
        let each = self
            .sources
            .iter()
            .flat_map(|(kind, next)| (0..count).map(move |_| format!("{kind} {}\n", next())));
        each.collect()
    }

    fn record(&self, name: &str, lines: &str) {
        fs::write(self.dir.path().join("taken").join(name), lines).unwrap();
    }

    /// Returns how many IDs were taken of each kind.
    fn assert_distinct(&self) -> usize {
        let files = fs::read_dir(self.dir.path().join("taken")).unwrap();
        let text: String = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        let mut seen = HashSet::new();
        for line in text.lines() {
            assert!(seen.insert(line), "{line} was handed out twice");
        }
        seen.len() / self.sources.len()
    }
}

struct Child(libc::pid_t);

fn fork(work: impl FnOnce()) -> Child {
    // SAFETY: the child runs only `work`, which is what is under test, and never returns into the harness.
    unsafe {
        let pid = libc::fork();
        assert!(pid >= 0, "cannot fork");
        if pid == 0 {
            // A child that hangs is ended by the signal, which fails the test.
            libc::alarm(120);
            libc::_exit(catch_unwind(AssertUnwindSafe(work)).is_err().into());
        }
        Child(pid)
    }
}

impl Child {
    fn succeeds(self) -> bool {
        let mut status = -1;
        // SAFETY: the pointer is to a live integer.
        unsafe { libc::waitpid(self.0, &raw mut status, 0) == self.0 && status == 0 }
    }
}

fn count_failures(children: Vec<Child>) -> usize {
    children.into_iter().map(|child| usize::from(!child.succeeds())).sum()
}

#[test]
fn eight_children_and_a_grandchild_repeat_no_id_of_any_kind() {
    let generators = Generators::new(5000);
    // Enough that each pool has grown a block, and each counter has numbers buffered.
    generators.record("before", &generators.take(1100));
    let child = |index: usize| {
        fork(|| {
            let early = generators.take(1100);
            let grandchild =
                (index == 0).then(|| fork(|| generators.record("grandchild", &generators.take(10_000))));
            generators.record(&index.to_string(), &(early + &generators.take(8900)));
            assert!(grandchild.is_none_or(Child::succeeds));
        })
    };
    let children = (0..8).map(child).collect();
    generators.record("during", &generators.take(10_000));
    assert_eq!(count_failures(children), 0);
    generators.record("after", &generators.take(10_000));
    assert_eq!(generators.assert_distinct(), 111_100);
}

/// The system call alone, which runs no fork handler.
#[cfg(target_os = "linux")]
#[test]
fn children_of_a_raw_fork_repeat_no_id_of_any_kind() {
    // A child of an ordinary fork has one thread, so no other holds a lock of libc's at the raw one.
    let isolated = fork(|| {
        let (directory, pool_options) = (tempfile::tempdir().unwrap(), rimeid::Options::new());
        let sequence = Sequence::builder("ids")
            .store(format!("file://{}", directory.path().display()))
            .start(1)
            .step(100_000);
        let pool = rimeid::Pool::new(sequence.timeout("60s").build().unwrap(), &pool_options).unwrap();
        let take = || {
            (0..300)
                .map(|_| format!("{}\n{}\n{}\n", pool.next().unwrap(), rimeid::uuid4(), rimeid::object_id()))
                .collect::<String>()
        };
        let mut text = take();
        while fs::read_dir("/proc/self/task").unwrap().count() > 1 {
            std::thread::yield_now();
        }
        // SAFETY: the process has one thread, and the child never returns into the harness.
        let pid = unsafe { libc::syscall(libc::SYS_clone, libc::SIGCHLD, 0, 0, 0, 0) };
        if pid == 0 {
            // SAFETY: `_exit` has no preconditions.
            unsafe { libc::_exit(fs::write(directory.path().join("child"), take()).is_err().into()) };
        }
        text += &take();
        assert!(Child(pid as _).succeeds());
        text += &fs::read_to_string(directory.path().join("child")).unwrap();
        assert_eq!(text.lines().collect::<HashSet<_>>().len(), 2700);
    });
    assert!(isolated.succeeds());
}

#[test]
fn two_hundred_forks_while_another_thread_generates_and_refills() {
    let (generators, done) = (Generators::new(40), AtomicBool::new(false));
    let failed = std::thread::scope(|scope| {
        scope.spawn(|| {
            let rounds = std::iter::from_fn(|| (!done.load(Relaxed)).then(|| generators.take(10)));
            generators.record("thread", &rounds.collect::<String>());
        });
        let child = |index: usize| fork(|| generators.record(&index.to_string(), &generators.take(5)));
        let failed: usize =
            (0..50).map(|batch| count_failures((batch * 4..batch * 4 + 4).map(child).collect())).sum();
        done.store(true, Relaxed);
        failed
    });
    assert_eq!(failed, 0, "children failed or hung");
    assert!(generators.assert_distinct() > 1000);
}

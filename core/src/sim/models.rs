//! `loom` models: the real code, in every interleaving and with every value that the memory model lets a
//! load return, up to a bound on how often a thread is preempted. Run them with `make loom`.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::time::Duration;

use loom::thread::{Builder, JoinHandle};

use super::directory::{self, MemoryDirectory, Volume};
use super::memory::{Table, options, snowflake_options};
use crate::counter::registry::CounterRegistry;
use crate::counter::sequence::SequenceConfig;
use crate::id_source::IdSource;
use crate::id_source::Wait;
use crate::options::Scope;
use crate::options::values::Values;
use crate::runtime::cached_clock::Reading;
use crate::runtime::{Job, Runtime};
use crate::snowflake::config::Config;
use crate::snowflake::engine::Engine;
use crate::snowflake::shared_state::FENCE;
use crate::snowflake::term::{LeaseTerm, TermPool};
use crate::store::client::{Connector, Services};
use crate::store::{CountersAsRecords, Key, Record, RecordStore, Store, StoreUrl};
use crate::sync::Mutex;
use crate::sys::futex::Signal;
use crate::time::{MonotonicNs, Tick, UnixMs, to_nanos};
use crate::{Result, Sequence, Snowflake};

pub(crate) mod primitives {
    use std::sync::atomic::Ordering::{Acquire, Release};

    pub(crate) use loom::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
    pub(crate) use loom::sync::{Mutex as Lock, MutexGuard};

    /// Once set it holds for ever, as it seems to for a thread that is paused just after looking.
    #[derive(Default)]
    pub(crate) struct Deadline(AtomicBool);

    impl Deadline {
        pub(crate) fn expired() -> Self {
            Self(AtomicBool::new(false))
        }

        pub(crate) fn holds(&self) -> bool {
            self.0.load(Acquire)
        }

        pub(crate) fn set(&self, _: u64) {
            self.0.store(true, Release);
        }
    }
}

const MS: i64 = 1_000_000;
const START_MS: i64 = 1_800_000_000_000;

/// A machine. Its clock moves only when it is set or a thread sleeps, and background work is done by the
/// thread that asks for it, unless [`Machine::defer_job`] takes it for a thread of its own.
#[derive(Default)]
struct Machine {
    store: Connection,
    volume: Arc<Volume>,
    elapsed_ns: AtomicI64,
    draws: AtomicU64,
    should_defer: AtomicBool,
    deferred: std::sync::Mutex<Option<Job>>,
    job_ended: Arc<(loom::sync::Mutex<()>, loom::sync::Condvar)>,
}

#[derive(Clone, Default)]
struct Connection(Arc<Mutex<Table>>);

impl CountersAsRecords for Connection {}

impl RecordStore for Connection {
    fn get_max_backoff(&self) -> std::time::Duration {
        std::time::Duration::ZERO
    }

    fn read(&mut self, key: &Key) -> Result<Option<Record>> {
        Ok(self.0.lock().read(key, i64::MAX))
    }

    fn swap(&mut self, key: &Key, expected: Option<&Record>, value: &str) -> Result<Option<Record>> {
        Ok(self.0.lock().swap(key, expected, value))
    }

    fn list(&mut self, dir: &str) -> Result<Vec<(String, Record)>> {
        Ok(self.0.lock().list(dir, i64::MAX))
    }

    fn now_ms(&mut self) -> Result<i64> {
        Ok(START_MS + 10_000)
    }
}

impl Runtime for Machine {
    fn read_clock(&self) -> Reading {
        Reading { cycles: 0, wall_ns: START_MS * MS + self.read_monotonic().0 }
    }

    fn get_expiry(&self, _: Reading, _: UnixMs) -> u64 {
        0
    }

    fn read_monotonic(&self) -> MonotonicNs {
        MonotonicNs(self.elapsed_ns.load(SeqCst))
    }

    /// Distinct, and so small that every tick starts at its first slot.
    fn random(&self) -> u64 {
        self.draws.fetch_add(1, SeqCst)
    }

    fn sleep(&self, time: Duration) {
        self.elapsed_ns.fetch_add(to_nanos(time), SeqCst);
    }

    /// With no time limit, so that a lost wake-up is a deadlock.
    fn wait(&self, signal: &Signal, seen: u32, _: Duration) {
        let mut waiting = self.job_ended.0.lock().unwrap();
        while signal.count() == seen {
            waiting = self.job_ended.1.wait(waiting).unwrap();
        }
    }

    fn spawn(&self, job: Job) -> Result<()> {
        let ended = Arc::clone(&self.job_ended);
        let job = move || {
            job();
            drop(ended.0.lock());
            ended.1.notify_all();
        };
        if self.should_defer.swap(false, SeqCst) {
            *self.deferred.lock().unwrap() = Some(Box::new(job));
        } else {
            job();
        }
        Ok(())
    }

    fn schedule(&self, _: Duration, _: Job) -> Result<()> {
        Ok(())
    }
}

impl Connector for Machine {
    fn connect(&self, _: &StoreUrl, _: Duration) -> Result<Box<dyn Store>> {
        Ok(Box::new(self.store.clone()))
    }
}

impl Machine {
    /// A process that has yet to join the host's term. A tick has four IDs.
    fn process(self: &Arc<Self>) -> Snowflake {
        let options = snowflake_options("coordinator=zk://store worker=0 layout=time=41,worker=2,sequence=2");
        let config = Config::read(&Values::new(&options, Scope::Snowflake).unwrap()).unwrap();
        let (volume, term_pool) = (Arc::clone(&self.volume), Box::leak(Box::new(TermPool::new())));
        let directory =
            Box::new(MemoryDirectory { volume, path: "", user: 0, process: 0, term_pool, before: || () });
        Snowflake::with_engine(
            Arc::new(Engine::new(config, self.get_services(), directory).unwrap()),
            options,
        )
    }

    fn get_services(self: &Arc<Self>) -> Services {
        Services::new(Arc::clone(self) as _, Arc::clone(self) as _)
    }

    fn set_clock(&self, ids: &Snowflake, tick: Tick) {
        self.elapsed_ns.store((ids.layout().start_of(tick).0 - START_MS) * MS, SeqCst);
    }

    /// The background work that `call` starts.
    fn defer_job(&self, call: impl FnOnce()) -> Job {
        self.should_defer.store(true, SeqCst);
        call();
        self.deferred.lock().unwrap().take().expect("the call starts background work")
    }

    /// A process that has just filled the last tick under its ceiling but for one ID, those IDs, and the renewal
    /// that it started.
    fn at_the_ceiling(self: &Arc<Self>) -> (Snowflake, Vec<i64>, Job) {
        let ids = self.process().connected().unwrap();
        self.set_clock(&ids, get_term(&ids).state().get_ceiling() - 1);
        let mut taken = Vec::new();
        let renewal = self.defer_job(|| taken = ids.next_many(3).unwrap());
        (ids, taken, renewal)
    }

    /// The one rule: the store has recorded the ID's time as taken.
    fn assert_recorded(&self, ids: &Snowflake, id: i64) {
        let time_ms = ids.layout().decode(id as u64).unwrap().unix_ms;
        assert!(time_ms < self.store.0.lock().ceiling_ms(0), "{id} is past the recorded ceiling");
    }
}

fn get_term(ids: &Snowflake) -> LeaseTerm {
    ids.term().get().unwrap()
}

fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    Builder::new().stack_size(1 << 15).spawn(work).unwrap()
}

fn check(preemptions: Option<usize>, model: fn(Arc<Machine>)) {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let mut builder = loom::model::Builder::new();
    (builder.preemption_bound, builder.max_branches) = (preemptions, 100_000);
    // The first thread's stack is too small for the real code.
    builder.check(move || {
        directory::reset();
        RUNS.fetch_add(1, SeqCst);
        spawn(move || model(Arc::default())).join().unwrap();
    });
    println!("{} interleavings", RUNS.swap(0, SeqCst));
}

/// Each thread's IDs rise, and none is in `taken` or another thread's.
fn join_threads<const N: usize>(mut taken: Vec<i64>, threads: [JoinHandle<Vec<i64>>; N]) -> Vec<i64> {
    for ids in threads.map(|thread| thread.join().unwrap()) {
        assert!(ids.is_sorted(), "{ids:?} are out of order");
        taken.extend(ids);
    }
    taken.sort_unstable();
    assert!(taken.is_sorted_by(|a, b| a < b), "{taken:?} has a repeat");
    taken
}

#[test]
fn next_against_a_renewal() {
    check(Some(3), |machine| {
        let (ids, taken, renewal) = machine.at_the_ceiling();
        machine.set_clock(&ids, get_term(&ids).state().get_ceiling());
        let callers = [(); 2].map(|()| {
            let (machine, ids) = (Arc::clone(&machine), ids.clone());
            spawn(move || {
                ids.try_next().unwrap().inspect(|id| machine.assert_recorded(&ids, *id)).into_iter().collect()
            })
        });
        renewal();
        let last = *join_threads(taken, callers).last().unwrap();
        assert!(ids.next().unwrap() > last);
    });
}

#[test]
fn a_process_joins_while_another_renews_and_moves_on() {
    check(Some(3), |machine| {
        let (ids, mut taken, renewal) = machine.at_the_ceiling();
        taken.push(ids.next().unwrap());
        machine.set_clock(&ids, get_term(&ids).state().get_ceiling());
        let newcomer = machine.process();
        let joiner = spawn(move || vec![newcomer.next().unwrap()]);
        renewal();
        taken.push(ids.next().unwrap());
        join_threads(taken, [joiner]);
        assert!(!get_term(&ids).state().is_fenced(), "a sound file was taken for a damaged one");
    });
}

#[test]
fn next_against_the_fence() {
    check(None, |machine| {
        let ids = machine.process();
        let first = ids.next().unwrap();
        let (one, other) = (ids.clone(), ids.clone());
        let single = spawn(move || [(); 2].iter().filter_map(|()| one.next_fast()).collect());
        let block = spawn(move || other.term().next_block(2).into_iter().flatten().collect());
        assert!(get_term(&ids).state().fence());
        let last_position = get_term(&ids).state().last_position().load(SeqCst);
        let last = *join_threads(vec![first], [single, block]).last().unwrap();
        assert_eq!(last as u64 | FENCE, last_position, "the last_position is not the last ID at the fence");
        assert_eq!(
            (get_term(&ids).state().last_position().load(SeqCst), ids.next_fast()),
            (last_position, None)
        );
    });
}

#[test]
fn next_against_a_release_and_a_renewal() {
    check(Some(3), |machine| {
        let (renewer, mut taken, renewal) = machine.at_the_ceiling();
        let (caller, releaser) = (machine.process(), machine.process());
        taken.push(caller.next().unwrap());
        machine.set_clock(&renewer, get_term(&renewer).state().get_ceiling());
        let calls = spawn(move || caller.try_next().unwrap().into_iter().collect());
        let release = spawn(move || releaser.release().map(|()| Vec::new()).unwrap());
        renewal();
        let taken = join_threads(taken, [calls, release]);
        taken.iter().for_each(|id| machine.assert_recorded(&renewer, *id));

        // Another host takes the worker as soon as it can, with a clock that is behind.
        renewer.release().unwrap();
        let successor =
            Arc::new(Machine { store: machine.store.clone(), draws: 100.into(), ..Machine::default() });
        successor.elapsed_ns.store(machine.read_monotonic().0 - 5 * MS, SeqCst);
        assert!(successor.process().next().unwrap() > *taken.last().unwrap());
    });
}

#[test]
fn segments_are_handed_over_with_no_number_lost_or_repeated() {
    check(Some(3), |machine| {
        let options = options("store=zk://store timeout=5s start=1 step=2 max_step=2");
        let settings = SequenceConfig::read(&options, machine.get_services()).unwrap();
        let sequence = Sequence::open("ids", settings, true, &CounterRegistry::default()).unwrap();
        let mut taken = sequence.next_many(2).unwrap();
        let prefetch = machine.defer_job(|| taken.push(sequence.next().unwrap()));
        let (one, other) = (sequence.clone(), sequence.clone());
        let singles = spawn(move || vec![one.next().unwrap(), one.next().unwrap()]);
        let block = spawn(move || other.reserve(3, Wait::Yes).unwrap().unwrap().collect());
        prefetch();
        let taken = join_threads(taken, [singles, block]);
        assert_eq!(taken, Vec::from_iter(1..=taken.len() as i64));
    });
}

//! The state of the schedule that is running.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::callers::Program;
use super::faults::Fault;
use super::machine::Machine;
use super::network::{Outage, Storage, StoreId};
use super::plan::Plan;
use super::promises::History;
use super::{rng, scheduler};

pub(super) struct Process {
    pub(super) host: usize,
    /// None once it is killed.
    pub(super) program: Option<Rc<Program>>,
    /// When the last pause of any of its threads ends.
    pub(super) paused_until_ns: i64,
}

pub(super) struct World {
    pub(super) plan: Rc<Plan>,
    pub(super) machines: [Machine; 2],
    pub(super) outages: [Outage; 2],
    pub(super) processes: Vec<Process>,
    /// Processes that have yet to be launched, and how long their threads first wait.
    pub(super) pending_launches: Vec<(usize, i64)>,
    pub(super) stores: BTreeMap<StoreId, Storage>,
    pub(super) store_skew_ns: i64,
    /// The faults have ended.
    pub(super) faults_ended: bool,
    /// The furthest that a clock has been ahead, leaving out steps that a store must refuse.
    pub(super) max_ahead_ns: i64,
    pub(super) fault_counts: [u64; Fault::ALL.len()],
    pub(super) history: History,
}

thread_local! {
    static WORLD: RefCell<Option<World>> = const { RefCell::new(None) };
    static OVER: Cell<bool> = const { Cell::new(false) };
    pub(super) static TRACING: Cell<bool> = const { Cell::new(false) };
}

/// Prints a line if one seed is being replayed.
macro_rules! trace {
    ($($message:tt)+) => {
        if super::world::TRACING.get() && !super::world::is_over() {
            println!("{:12.4} ms  {}", super::scheduler::now_ns() as f64 / 1e6, format_args!($($message)+));
        }
    };
}
pub(super) use trace;

impl World {
    pub(super) fn count(&mut self, fault: Fault) {
        trace!("{fault:?}");
        self.fault_counts[fault as usize] += 1;
    }
}

pub(super) fn begin(plan: Rc<Plan>) {
    let skewed = plan.allows(&[Fault::Drift]);
    let mut world = World {
        machines: [Machine::new(skewed), Machine::new(skewed)],
        outages: Default::default(),
        processes: Vec::new(),
        pending_launches: Vec::new(),
        stores: BTreeMap::new(),
        store_skew_ns: if skewed { rng::between(-300, 300) * scheduler::MS } else { 0 },
        faults_ended: false,
        max_ahead_ns: 0,
        fault_counts: Default::default(),
        history: History::default(),
        plan,
    };
    // Hosts that share only their records, or only their file, start above each other, as after a lost file.
    world.machines[0].lost_files = world
        .plan
        .hosts
        .iter()
        .any(|host| host.runtime_directory != "a/" || host.state_directory != host.user);
    OVER.set(false);
    if skewed {
        world.count(Fault::Drift);
    }
    WORLD.set(Some(world));
}

/// Lets every thread return, with nothing checked any more.
pub(super) fn end() -> World {
    OVER.set(true);
    scheduler::finish();
    WORLD.take().expect("a schedule is running")
}

pub(super) fn is_over() -> bool {
    OVER.get()
}

pub(super) fn with<T>(work: impl FnOnce(&mut World) -> T) -> T {
    scheduler::atomically(|| {
        WORLD.with_borrow_mut(|world| work(world.as_mut().expect("a schedule is running")))
    })
}

//! One schedule from its seed, and the tests that run many.

use crate::error::catch_panic;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::time::Instant;

use super::callers;
use super::faults::Fault;
use super::network::NETWORK_PROCESS;
use super::plan::{Kind, PERIOD_NS, Plan};
use super::rng::{self, between, one_in, pick};
use super::scheduler::{self, Breakpoint, MS, now_ns};
use super::world::{self, TRACING, World, trace};
use crate::Error;

/// What `make test` runs.
const QUICK: Range<u64> = 0..50_000;

fn schedule(seed: u64) -> World {
    rng::seed(seed);
    scheduler::reset();
    super::directory::reset();
    let plan = Rc::new(Plan::draw());
    world::begin(Rc::clone(&plan));
    trace!("{:?} until {} ms, with {:?}", plan.kind, plan.end_ns / MS, plan.faults);
    for (index, host) in plan.hosts.iter().enumerate() {
        trace!("host {index} is user {} of machine {}: {:?}", host.user, host.machine, host.options);
        for _ in 0..pick(if plan.hosts.len() == 1 { &[2, 3] } else { &[1, 2] }) {
            world::with(|world| callers::start(world, index, pick(&[0, 0, 0, 3, 11]) * PERIOD_NS));
        }
    }
    callers::launch();
    run_with_faults(&plan);
    recover(&plan);
    world::end()
}

/// Runs the callers, and every so often stops one between two operations for a fault.
fn run_with_faults(plan: &Plan) {
    let discrete: Vec<Fault> = plan.faults.iter().copied().filter(|fault| fault.is_discrete()).collect();
    let max_periods = pick(&[2, 5, 10]);
    while now_ns() < plan.end_ns && !discrete.is_empty() {
        // Half of the faults follow the last at once, since it takes several at once to find a rare flaw.
        if one_in(2) {
            let period_start_ns = (now_ns() / PERIOD_NS + between(1, max_periods)) * PERIOD_NS;
            scheduler::run(period_start_ns.min(plan.end_ns), Breakpoint::None);
        }
        let breakpoint = if one_in(2) {
            Breakpoint::Steps(between(1, 300) as u64)
        } else {
            Breakpoint::Calls(between(1, 30) as u64)
        };
        if let Some(process) =
            scheduler::run(plan.end_ns, breakpoint).filter(|process| *process != NETWORK_PROCESS)
        {
            let fault = pick(&discrete);
            world::with(|world| world.inject_fault(fault, process));
            callers::launch();
            let is_crash_loop = fault == Fault::RestartContainer && plan.kind == Kind::Static && one_in(8);
            for _ in (0..12).take_while(|_| is_crash_loop && now_ns() + MS < plan.end_ns) {
                scheduler::run(now_ns() + MS, Breakpoint::None);
                world::with(|world| world.restart_container(0));
                callers::launch();
            }
        }
    }
    scheduler::run(plan.end_ns, Breakpoint::None);
}

/// Ends the faults, waits with no help given, and has every process that lives take an ID.
fn recover(plan: &Plan) {
    scheduler::run(world::with(World::end_faults), Breakpoint::None);
    world::with(|world| world.history.recovering = true);
    let mut left = world::with(|world| world.list_live_processes(|_| true));
    while let Some(process) = left.pop() {
        let program = world::with(|world| world.processes[process].program.clone()).unwrap();
        let calling = Rc::new(());
        let deferred = Rc::clone(&calling);
        scheduler::spawn(process, 0, move || {
            program.recover();
            drop(deferred);
        });
        while Rc::strong_count(&calling) > 1 {
            scheduler::run(now_ns() + 5 * MS, Breakpoint::None);
        }
        if plan.kind == Kind::OrderNumbers {
            // Each has a period to itself, so that none finds it full.
            scheduler::run(now_ns() + 1100 * MS, Breakpoint::None);
        }
    }
}

#[derive(Default)]
struct Totals {
    counts: BTreeMap<String, u64>,
    /// For each broken promise: in how many schedules, the first one's seed, and how.
    violations: BTreeMap<&'static str, (u64, u64, String)>,
}

impl Totals {
    fn run(&mut self, seed: u64) {
        let violations = match catch_panic(|| Ok::<_, Error>(schedule(seed))) {
            Ok(world) => self.count(world),
            Err(error) => [("no panic or spin", error.to_string())].into(),
        };
        for (promise, violation) in violations {
            if self.violations.get(promise).is_none_or(|(count, ..)| *count < 5) {
                println!("seed {seed} breaks {promise}: {violation}");
            }
            self.violations.entry(promise).or_insert((0, seed, violation)).0 += 1;
        }
    }

    fn count(&mut self, world: World) -> BTreeMap<&'static str, String> {
        let mut add = |name: String, count: u64| *self.counts.entry(name).or_default() += count;
        add(format!("schedules of {:?}", world.plan.kind), 1);
        add("steps".into(), scheduler::steps());
        add("calls".into(), world.history.calls);
        add("IDs".into(), world.history.issued.len() as u64);
        for fault in &world.plan.faults {
            add(format!("fault {fault:?}"), world.fault_counts[*fault as usize]);
        }
        for (kind, count) in world.history.errors {
            add(format!("error {kind}"), count);
        }
        world.history.violations
    }
}

/// `SEEDS` is a range such as `0..1000000`, or one seed to trace.
fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else { return QUICK };
    let number = |text: &str| text.trim().parse().expect("SEEDS is a number, or a range such as 0..1000000");
    TRACING.set(!text.contains(".."));
    text.split_once("..")
        .map_or_else(|| number(&text)..number(&text) + 1, |(low, high)| number(low)..number(high))
}

#[test]
fn every_promise_holds_in_every_schedule() {
    let (seeds, began, mut totals) = (seeds(), Instant::now(), Totals::default());
    for (done, seed) in (1..).zip(seeds.clone()) {
        totals.run(seed);
        if done % 50_000 == 0 {
            println!(
                "{done} schedules in {:.0?}; promises broken: {:?}",
                began.elapsed(),
                totals.violations.keys()
            );
        }
    }
    totals.counts.iter().for_each(|(name, count)| println!("{count:>14}  {name}"));
    for (promise, (count, seed, violation)) in &totals.violations {
        println!(
            "broken: {promise} in {count} schedules; `make simulate SEEDS={seed}` shows that {violation}"
        );
    }
    assert!(totals.violations.is_empty(), "promises were broken in seeds {seeds:?}");
    if seeds == QUICK {
        let errors = [
            "ClockMovedBack",
            "ClockSkew",
            "Exhausted",
            "InvalidOption",
            "NoFreeWorker",
            "StoreUnavailable",
            "StoreWentBack",
            "WorkerInUse",
        ];
        let faults = Fault::ALL.map(|fault| format!("fault {fault:?}"));
        for name in errors.map(|kind| format!("error {kind}")).iter().chain(&faults) {
            assert!(
                totals.counts.get(name).is_some_and(|count| *count >= 50),
                "{name} is too rare to be tested"
            );
        }
    }
}

#[test]
fn a_seed_replays_its_schedule() {
    let outcome = |seed| (schedule(seed).history.issued, scheduler::steps());
    let first: Vec<_> = (0..200).map(outcome).collect();
    for seed in (0..200).rev() {
        assert_eq!(outcome(seed), first[seed as usize], "seed {seed}");
    }
}

//! The programs that the simulated processes run: the real generators, called as users call them.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::directory::MemoryDirectory;
use super::faults::Fault;
use super::machine::ProcessRuntime;
use super::memory::options;
use super::plan::{Kind, MAX_AGE_MS, PERIOD_NS, Plan};
use super::promises::{Call, Output, promise};
use super::rng::{self, between, one_in, pick};
use super::scheduler::{self, MS, now_ns};
use super::world::{self, Process, World, trace};
use crate::counter::registry::CounterRegistry;
use crate::counter::sequence::SequenceConfig;
use crate::generator::Generator;
use crate::id_source::Block;
use crate::id_source::IdSource;
use crate::id_source::Wait;
use crate::pool::{Cursor, PoolCursors};
use crate::snowflake::engine::Engine;
use crate::snowflake::term::TermPool;
use crate::store::client::Services;
use crate::{OrderNumbers, Pool, Result, Sequence, Snowflake, Stat};

thread_local! {
    /// Shared by all simulated processes, so that slots are reused as often as possible.
    static TERM_POOL: &'static TermPool = Box::leak(Box::new(TermPool::new()));
}

pub(super) struct Program {
    process: usize,
    host: usize,
    plan: Rc<Plan>,
    services: Services,
    pub(super) snowflake: Option<Snowflake>,
    counters: CounterRegistry,
    sequence: OnceCell<Sequence>,
    orders: OnceCell<OrderNumbers>,
    pool: OnceCell<Pool>,
}

/// A thread's block from the pool, kept as Node and the JVM keep theirs.
#[derive(Default)]
struct Local {
    cursor: Cursor,
    filled_ns: i64,
    last: Option<i64>,
}

/// Starts a process on `host`, whose threads begin to call after `delay_ns`.
pub(super) fn start(world: &mut World, host: usize, delay_ns: i64) {
    let process = world.processes.len();
    world.processes.push(Process { host, program: None, paused_until_ns: -1 });
    world.pending_launches.push((process, delay_ns));
}

/// Builds the programs of the processes that were started. It is apart because the core calls into the world.
pub(super) fn launch() {
    let (pending_launches, plan) =
        world::with(|world| (std::mem::take(&mut world.pending_launches), Rc::clone(&world.plan)));
    for (process, delay_ns) in pending_launches {
        let host = world::with(|world| world.processes[process].host);
        trace!("process {process} starts on host {host}");
        let own = &plan.hosts[host];
        let runtime =
            Arc::new(ProcessRuntime { process, machine: own.machine, state_directory: own.state_directory });
        let services = Services::new(Arc::clone(&runtime) as _, runtime);
        let snowflake = own.config.clone().map(|config| {
            let volume = world::with(|world| world.machines[own.machine].volume.clone());
            let (path, user, term_pool) = (own.runtime_directory, own.user, TERM_POOL.with(|pool| *pool));
            let directory =
                Box::new(MemoryDirectory { volume, path, user, process, term_pool, before: scheduler::call });
            Snowflake::with_engine(
                Arc::new(Engine::new(config, services.clone(), directory).unwrap()),
                Default::default(),
            )
        });
        let (plan, (counters, sequence, orders, pool)) = (Rc::clone(&plan), Default::default());
        let program =
            Rc::new(Program { process, host, plan, services, snowflake, counters, sequence, orders, pool });
        for _ in 0..pick(&[1, 1, 2]) {
            let program = Rc::clone(&program);
            scheduler::spawn(process, delay_ns, move || program.work());
        }
        world::with(|world| world.processes[process].program = Some(program));
    }
}

/// The cell's value, made now if it has none. Another thread may be first while this one waits for the store.
fn get_or_open<T>(cell: &OnceCell<T>, open: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| open().map(|made| cell.get_or_init(|| made)), Ok)
}

impl Program {
    /// Calls in bursts until the faults end.
    fn work(&self) {
        let (mut local, max_periods) = (Local::default(), pick(&[2, 5, 10]));
        let busy = || now_ns() < self.plan.end_ns && !world::is_over();
        while busy() {
            let pooled = one_in(4);
            for _ in (0..rng::size(10)).take_while(|_| busy()) {
                let wait = if one_in(6) { Wait::No } else { Wait::Yes };
                if !self.call(&mut local, pooled, wait) && !one_in(3) {
                    break;
                }
            }
            // A long schedule also has callers that are idle for seconds.
            let max_periods = if self.plan.end_ns > 50 * PERIOD_NS && one_in(4) { 80 } else { max_periods };
            let period_start_ns = (now_ns() / PERIOD_NS + between(1, max_periods)) * PERIOD_NS;
            scheduler::sleep_until(if one_in(6) { now_ns() + rng::size(30 * MS) } else { period_start_ns });
        }
    }

    /// Makes the call that must succeed once the faults are long over.
    pub(super) fn recover(&self) {
        if self.plan.hosts[self.host].is_misconfigured || !self.open() {
            return;
        }
        // A service that a health check has taken out of rotation gets no calls until it is healthy again.
        let stats = || self.orders.get().map_or_else(|| self.source().stats(), OrderNumbers::stats);
        let healthy = || stats().get("healthy") == Some(&Stat::Bool(true));
        let recovered = one_in(2) || healthy() || {
            scheduler::sleep(50 * MS);
            healthy()
        };
        if self.checked(true, || self.next(Wait::Yes)) && !self.plan.allows(&[Fault::Restore]) {
            world::with(|world| {
                promise!(world, "recovery", recovered, "calls succeed, but health checks fail")
            });
        }
    }

    /// Tells whether `call` succeeded.
    fn checked(&self, takes: bool, call: impl FnOnce() -> Result<Output>) -> bool {
        let begun = world::with(|world| Call::begin(world, self, takes));
        let outcome = call();
        trace!("process {} gets {outcome:?}", self.process);
        if !world::is_over() {
            world::with(|world| begun.end(world, &outcome));
        }
        outcome.is_ok()
    }

    pub(super) fn process(&self) -> usize {
        self.process
    }

    /// Opens the process's counter, if it has one, and tells whether that went well.
    fn open(&self) -> bool {
        let (options, services) = (&self.plan.hosts[self.host].options, || self.services.clone());
        let sequence =
            || Sequence::open("ids", SequenceConfig::read(options, services())?, true, &self.counters);
        let orders = || OrderNumbers::open("orders", options, services(), &self.counters);
        match self.plan.kind {
            Kind::Sequences if self.sequence.get().is_none() => {
                self.checked(false, || get_or_open(&self.sequence, sequence).map(|_| Output::Nothing))
            }
            Kind::OrderNumbers if self.orders.get().is_none() => {
                self.checked(false, || get_or_open(&self.orders, orders).map(|_| Output::Nothing))
            }
            _ => true,
        }
    }

    fn source(&self) -> Generator {
        self.snowflake.as_ref().map_or_else(|| self.sequence.get().unwrap().into(), Generator::from)
    }

    fn call(&self, local: &mut Local, pooled: bool, wait: Wait) -> bool {
        if let Some(snowflake) = self.snowflake.as_ref().filter(|_| self.plan.releases && one_in(16)) {
            trace!("process {} releases", self.process);
            return self.checked(false, || snowflake.release().map(|()| Output::Nothing));
        }
        if self.plan.kind == Kind::Sequences && one_in(16) {
            // An equal sequence, as a service opens one for each request.
            let options = &self.plan.hosts[self.host].options;
            let open = || {
                Sequence::open(
                    "ids",
                    SequenceConfig::read(options, self.services.clone())?,
                    true,
                    &self.counters,
                )
            };
            let reopened = OnceCell::new();
            return self.checked(false, || get_or_open(&reopened, open).map(|_| Output::Nothing))
                && self.checked(true, || Ok(Output::Ids(Block::single(reopened.get().unwrap().next()?))));
        }
        self.open()
            && self.checked(true, || match (&self.snowflake, rng::below(16)) {
                _ if self.plan.kind == Kind::OrderNumbers => self.next(wait),
                _ if pooled => self.next_pooled(local, wait),
                (Some(snowflake), 1) => snowflake.create_sibling().connected().map(|_| Output::Nothing),
                (Some(snowflake), 6..9) => snowflake
                    .next_ready()
                    .map_or_else(|| self.next(wait), |id| Ok(Output::Ids(Block::single(id)))),
                (_, 2..6) => Ok(self
                    .source()
                    .reserve(rng::size(40) as usize, wait)?
                    .map_or(Output::Nothing, Output::Ids)),
                _ => self.next(wait),
            })
    }

    fn next(&self, wait: Wait) -> Result<Output> {
        let id = match (self.orders.get(), wait) {
            (Some(orders), Wait::Yes) => Some(orders.next()?.parse().unwrap()),
            (Some(orders), Wait::No) => orders.try_next()?.map(|number| number.parse().unwrap()),
            (None, Wait::Yes) => Some(self.source().next()?),
            (None, Wait::No) => self.source().try_next()?,
        };
        Ok(id.map_or(Output::Nothing, |id| Output::Ids(Block::single(id))))
    }

    fn next_pooled(&self, local: &mut Local, wait: Wait) -> Result<Output> {
        let pool = get_or_open(&self.pool, || {
            self.source().create_pool(&options(&format!("max_age={MAX_AGE_MS}ms")))
        })?;
        let cursor = &mut local.cursor;
        scheduler::step();
        let id = if cursor.next != cursor.end && cursor.generation == pool.generation().load(Relaxed) {
            cursor.next += cursor.step;
            cursor.next - cursor.step
        } else {
            let began_ns = now_ns();
            let Some(id) = pool.refill(cursor, wait)? else { return Ok(Output::Nothing) };
            local.filled_ns = began_ns;
            id
        };
        Ok(Output::Pooled { id, after: local.last.replace(id), filled_ns: local.filled_ns })
    }
}

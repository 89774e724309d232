//! Simulated threads and time. One thread runs at once, for a random number of steps; time passes a
//! little with each step, and jumps when every thread sleeps.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ptr;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::rng;
use crate::sys::futex::Signal;

pub(super) const MS: i64 = 1_000_000;
const STEP_NS: i64 = 100;
/// Far more than any schedule takes, unless something spins.
const MAX_STEPS: u64 = 10_000_000;

/// What a thread waits for: a time, or before it a signal's count to move.
#[derive(Clone, Copy)]
struct Wake {
    at_ns: i64,
    signal: *const Signal,
    seen: u32,
}

struct Thread {
    /// Dropping one that has not returned would unwind through the code under test.
    body: ManuallyDrop<Coroutine<(), Wake, (), DefaultStack>>,
    process: usize,
    wake: Wake,
    paused_until_ns: i64,
}

impl Thread {
    fn ready_ns(&self) -> i64 {
        // SAFETY: the thread is suspended inside `wait`, which borrows the signal.
        let signalled = unsafe { self.wake.signal.as_ref() }.is_some_and(|s| s.count() != self.wake.seen);
        self.paused_until_ns.max(if signalled { 0 } else { self.wake.at_ns })
    }
}

/// When [`run`] is to stop for a fault.
#[derive(Clone, Copy)]
pub(super) enum Breakpoint {
    None,
    /// After this many steps of any kind.
    Steps(u64),
    /// After this many calls to a store or the runtime directory, which are too rare to hit otherwise.
    Calls(u64),
}

thread_local! {
    static NOW_NS: Cell<i64> = const { Cell::new(0) };
    static STEPS: Cell<u64> = const { Cell::new(0) };
    static SWITCH_AT: Cell<u64> = const { Cell::new(0) };
    static CALLS_LEFT: Cell<u64> = const { Cell::new(0) };
    static YIELDER: Cell<*const Yielder<(), Wake>> = const { Cell::new(ptr::null()) };
    static THREADS: RefCell<Vec<Thread>> = const { RefCell::new(Vec::new()) };
    static KILLED: RefCell<Vec<Thread>> = const { RefCell::new(Vec::new()) };
    static STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn reset() {
    NOW_NS.set(0);
    STEPS.set(0);
    YIELDER.set(ptr::null());
    THREADS.take();
    KILLED.take();
}

pub(super) fn now_ns() -> i64 {
    NOW_NS.get()
}

pub(super) fn steps() -> u64 {
    STEPS.get()
}

pub(super) fn in_thread() -> bool {
    !YIELDER.get().is_null()
}

/// Does `work` with no other thread coming between, and in no time.
pub(super) fn atomically<T>(work: impl FnOnce() -> T) -> T {
    let yielder = YIELDER.replace(ptr::null());
    let output = work();
    YIELDER.set(yielder);
    output
}

/// A point where the thread may be switched, paused or killed.
#[inline]
pub(crate) fn step() {
    if in_thread() {
        NOW_NS.set(NOW_NS.get() + STEP_NS);
        STEPS.set(STEPS.get() + 1);
        if STEPS.get() >= SWITCH_AT.get() {
            sleep_until(0);
        }
    }
}

/// A step that [`Breakpoint::Calls`] counts.
pub(super) fn call() {
    if CALLS_LEFT.replace(CALLS_LEFT.get().saturating_sub(1)) == 1 {
        SWITCH_AT.set(0);
    }
    step();
}

pub(super) fn sleep_until(at_ns: i64) {
    suspend(Wake { at_ns, signal: ptr::null(), seen: 0 });
}

pub(super) fn sleep(ns: i64) {
    sleep_until(now_ns() + ns);
}

pub(super) fn wait(signal: &Signal, seen: u32, limit_ns: i64) {
    suspend(Wake { at_ns: now_ns() + limit_ns, signal, seen });
}

fn suspend(wake: Wake) {
    let yielder = YIELDER.replace(ptr::null());
    // SAFETY: the pointer is set only while its coroutine runs, and the yielder lives as long as that does.
    unsafe { yielder.as_ref() }.expect("only a simulated thread can sleep").suspend(wake);
    YIELDER.set(yielder);
}

pub(super) fn spawn(process: usize, delay_ns: i64, job: impl FnOnce() + 'static) {
    let stack = STACKS.with_borrow_mut(Vec::pop).unwrap_or_else(|| DefaultStack::new(1 << 19).unwrap());
    let body = ManuallyDrop::new(Coroutine::with_stack(stack, |yielder: &Yielder<(), Wake>, ()| {
        YIELDER.set(yielder);
        job();
        YIELDER.set(ptr::null());
    }));
    let wake = Wake { at_ns: now_ns() + delay_ns, signal: ptr::null(), seen: 0 };
    THREADS.with_borrow_mut(|threads| threads.push(Thread { body, process, wake, paused_until_ns: 0 }));
}

/// Runs threads until `end_ns`, or until the breakpoint is reached: then it returns the process that was running.
pub(super) fn run(end_ns: i64, breakpoint: Breakpoint) -> Option<usize> {
    let last_step = if let Breakpoint::Steps(count) = breakpoint { steps() + count } else { u64::MAX };
    CALLS_LEFT.set(if let Breakpoint::Calls(count) = breakpoint { count } else { u64::MAX });
    while let Some(mut thread) = THREADS.with_borrow_mut(|threads| take_next(threads, end_ns)) {
        assert!(steps() < MAX_STEPS, "a thread spins");
        STEPS.set(steps() + 1);
        SWITCH_AT.set(last_step.min(steps() + rng::size(128) as u64));
        let process = thread.process;
        match thread.body.resume(()) {
            CoroutineResult::Yield(wake) => {
                THREADS.with_borrow_mut(|all| all.push(Thread { wake, ..thread }))
            }
            CoroutineResult::Return(()) => {
                STACKS.with_borrow_mut(|all| all.push(ManuallyDrop::into_inner(thread.body).into_stack()));
                continue;
            }
        }
        if steps() >= last_step || CALLS_LEFT.get() == 0 {
            return Some(process);
        }
    }
    NOW_NS.set(now_ns().max(end_ns));
    None
}

/// Removes a random one of the threads that are ready first.
fn take_next(threads: &mut Vec<Thread>, end_ns: i64) -> Option<Thread> {
    let (mut earliest_ns, mut ties, mut chosen) = (i64::MAX, 0, 0);
    for (index, thread) in threads.iter().enumerate() {
        let ready_ns = thread.ready_ns().max(now_ns());
        if ready_ns < earliest_ns {
            (earliest_ns, ties, chosen) = (ready_ns, 1, index);
        } else if ready_ns == earliest_ns {
            ties += 1;
            chosen = if rng::one_in(ties) { index } else { chosen };
        }
    }
    (earliest_ns < end_ns).then(|| {
        NOW_NS.set(earliest_ns);
        threads.swap_remove(chosen)
    })
}

/// Pauses the thread that the breakpoint stopped.
pub(super) fn pause_thread(until_ns: i64) {
    THREADS
        .with_borrow_mut(|threads| threads.last_mut().expect("one was running").paused_until_ns = until_ns);
}

pub(super) fn pause_process(process: usize, until_ns: i64) {
    THREADS.with_borrow_mut(|threads| {
        for thread in threads.iter_mut().filter(|thread| thread.process == process) {
            thread.paused_until_ns = thread.paused_until_ns.max(until_ns);
        }
    });
}

/// Its threads stop where they are, and run no destructor.
pub(super) fn kill(process: usize) {
    THREADS.with_borrow_mut(|threads| {
        KILLED.with_borrow_mut(|killed| killed.extend(threads.extract_if(.., |t| t.process == process)));
    });
}

/// Runs every thread to its end once the schedule is over, the killed too, so that their memory is freed.
pub(super) fn finish() {
    THREADS.with_borrow_mut(|threads| threads.append(&mut KILLED.take()));
    run(i64::MAX, Breakpoint::None);
}

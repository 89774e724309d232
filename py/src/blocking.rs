//! Core calls that may wait. Other threads run during the wait, and under gevent so do other greenlets.

use std::any::type_name_of_val;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Mutex, PoisonError, mpsc};

use pyo3::prelude::*;
use pyo3::types::PyCFunction;
use rimeid::binding::{Generator, catch_panic};
use rimeid::{Options, OrderNumbers, Sequence, Sequences, Snowflake};

use crate::errors::call_core;
use crate::interpreter::InterpreterCache;

/// The object that a blocking call operates on. A constructor's receiver is its `Options`.
pub trait Receiver: Clone + Send + Sync + 'static {
    /// Returns the options, which name the store that the call may wait for.
    fn get_options(&self) -> &Options;

    /// Whether a call uses thread-local state, so that it cannot run on another thread.
    fn is_thread_local(&self) -> bool {
        false
    }
}

macro_rules! receivers {
    ($($class:ty),+) => {$(
        impl Receiver for $class {
            fn get_options(&self) -> &Options {
                self.options()
            }
        }
    )+};
}
receivers!(Snowflake, Sequence, Sequences, OrderNumbers);

impl Receiver for Options {
    fn get_options(&self) -> &Options {
        self
    }
}

impl Receiver for Generator {
    fn get_options(&self) -> &Options {
        match self {
            Self::Snowflake(snowflake) => snowflake.options(),
            Self::Sequence(sequence) => sequence.options(),
            Self::Pool(pool) => pool.options(),
        }
    }

    fn is_thread_local(&self) -> bool {
        matches!(self, Self::Pool(_))
    }
}

/// Returns the module `rimeid._gevent` if the caller is a greenlet that can yield to a gevent hub.
fn find_gevent(py: Python<'_>) -> PyResult<Option<&Bound<'_, PyModule>>> {
    let Some(gevent) = InterpreterCache::get(py)?.gevent.load(py)? else { return Ok(None) };
    Ok(gevent.call_method0("can_yield")?.is_truthy()?.then_some(gevent))
}

/// Calls `blocking`, detached from the interpreter.
pub fn call_blocking<R: Receiver, T: Send + 'static>(
    py: Python<'_>,
    receiver: &R,
    blocking: impl FnOnce(&R) -> rimeid::Result<T> + Send + 'static,
) -> PyResult<T> {
    let Some(gevent) = find_gevent(py)? else { return call_core(py, || py.detach(|| blocking(receiver))) };

    // Each call site and store has its own thread pool, so that an outage delays no unrelated call.
    let url = receiver.get_options().iter().find(|(name, _)| matches!(*name, "store" | "coordinator"));
    let pool_key = BuildHasherDefault::<DefaultHasher>::new().hash_one((type_name_of_val(&blocking), url));

    // The task must own its data: greenlet moves a suspended greenlet's stack, and the caller can be killed.
    let (result_sender, result_receiver) = mpsc::channel();
    let (receiver, blocking) = (receiver.clone(), Mutex::new(Some(blocking)));
    let task = PyCFunction::new_closure(py, None, None, move |args, _| {
        if let Some(blocking) = blocking.lock().unwrap_or_else(PoisonError::into_inner).take() {
            _ = result_sender.send(args.py().detach(|| catch_panic(|| blocking(&receiver))));
        }
    })?;
    gevent.call_method1("run_in_thread", (pool_key, task))?;
    call_core(py, || result_receiver.try_recv().expect("run_in_thread returns after the task has run"))
}

/// Calls `non_blocking`, and then `blocking` if the result was `None`.
#[inline]
pub fn try_call_or_wait<R: Receiver, T: Send + 'static>(
    py: Python<'_>,
    receiver: &R,
    non_blocking: impl Fn(&R) -> rimeid::Result<Option<T>>,
    blocking: impl FnOnce(&R) -> rimeid::Result<T> + Send + 'static,
) -> PyResult<T> {
    let mut attempt_count = 0;
    loop {
        if let Some(result) = call_core(py, || non_blocking(receiver))? {
            return Ok(result);
        }
        // Polling ends with an error once the store has been unavailable for `timeout`.
        let Some(gevent) = (if receiver.is_thread_local() { find_gevent(py)? } else { None }) else {
            return call_blocking(py, receiver, blocking);
        };
        gevent.call_method1("back_off", (attempt_count,))?;
        attempt_count += 1;
    }
}

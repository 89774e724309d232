//! The base class of the integer generators, and `Pool`.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use rimeid::binding::{self, IdSource};

use crate::batch;
use crate::blocking::try_call_or_wait;
use crate::convert::{self, Keywords};
use crate::errors::call_core;
use crate::fast_path::{self, fast_path};
use crate::interpreter::InterpreterCache;

/// The base of `Snowflake`, `Sequence` and `Pool`: an endless iterator of IDs.
///
/// A generator may be shared among threads and inherited by forked children.
#[pyclass(frozen, subclass, weakref, module = "rimeid")]
pub struct Generator(binding::Generator);

impl Generator {
    /// Returns the base-class initializer for a subclass instance.
    pub fn from_core(
        py: Python<'_>,
        core: impl Into<binding::Generator>,
    ) -> PyResult<PyClassInitializer<Self>> {
        InterpreterCache::get(py)?.django.load(py)?;
        Ok(Self(core.into()).into())
    }
}

#[pymethods]
impl Generator {
    /// Return a new ID. Other threads and greenlets run if it has to wait for the next tick or for the store.
    fn next(&self, py: Python<'_>) -> PyResult<i64> {
        match self.0.next_fast() {
            Some(id) => Ok(id),
            None => try_call_or_wait(py, &self.0, binding::Generator::try_next, binding::Generator::next),
        }
    }

    /// Return a new ID, or `None` where `next` would wait.
    fn try_next(&self, py: Python<'_>) -> PyResult<Option<i64>> {
        call_core(py, || self.0.try_next())
    }

    /// Return a list of `count` new IDs, at most 100,000,000.
    fn next_many<'py>(&self, count: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, count) = (count.py(), convert::extract_integer::<i64>("count", count)?);
        batch::create_list(py, &self.0, call_core(py, || binding::check_batch(count.into()))?)
    }

    /// Overwrite each item of a contiguous buffer of 64-bit integers with a new ID.
    ///
    /// After an exception, only the start of the buffer has been overwritten.
    fn fill(&self, buffer: &Bound<'_, PyAny>) -> PyResult<()> {
        batch::fill_buffer(&self.0, buffer)
    }

    /// Return a dict of health statistics. This never waits.
    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        convert::create_stats_dict(py, || self.0.stats())
    }

    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> PyResult<i64> {
        self.next(py)
    }
}

/// Gives each thread a block of IDs from a `Snowflake` or a `Sequence`.
///
/// IDs increase within a thread only. The time in a Snowflake ID may be up to `max_age` old.
#[pyclass(frozen, extends = Generator, module = "rimeid")]
struct Pool {
    core: rimeid::Pool,
    /// The generator that the blocks come from.
    #[pyo3(get)]
    source: Py<Generator>,
}

#[pymethods]
impl Pool {
    #[new]
    #[pyo3(signature = (source, **options))]
    fn new(
        py: Python<'_>,
        source: Py<Generator>,
        options: Option<&Keywords>,
    ) -> PyResult<PyClassInitializer<Self>> {
        let options = convert::extract_options(py, options)?;
        let core = call_core(py, || source.get().0.create_pool(&options))?;
        Ok(Generator::from_core(py, core.clone())?.add_subclass(Self { core, source }))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        convert::reduce_to_constructor::<Self>(py, (&self.source,), self.core.options(), None)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<rimeid.Pool of {}>", self.source.bind(py).repr()?))
    }
}

fast_path!(PoolNext, |pool: Pool| convert::create_int(pool.py(), pool.get().core.next_fast()?).ok());

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Generator>()?;
    module.add_class::<Pool>()?;
    fast_path::override_next::<PoolNext>(module.py())
}

//! Sequences and order numbers.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use rimeid::binding::{CachedSequences, IdSource};

use crate::blocking::{call_blocking, try_call_or_wait};
use crate::convert::{self, Keywords};
use crate::errors::call_core;
use crate::fast_path::{self, fast_path};
use crate::generator::Generator;
use crate::interpreter::InterpreterCache;

/// Small, dense numbers from the counter `name` in a `store`, fetched ahead in segments.
///
/// `start` creates a missing counter. Without it, a missing counter raises `UnknownSequence`.
#[pyclass(frozen, extends = Generator, module = "rimeid")]
struct Sequence(rimeid::Sequence);

impl Sequence {
    fn from_core(py: Python<'_>, core: rimeid::Sequence) -> PyResult<PyClassInitializer<Self>> {
        Ok(Generator::from_core(py, core.clone())?.add_subclass(Self(core)))
    }
}

#[pymethods]
impl Sequence {
    #[new]
    #[pyo3(signature = (name, **options))]
    fn new(py: Python<'_>, name: String, options: Option<&Keywords>) -> PyResult<PyClassInitializer<Self>> {
        let options = convert::extract_options(py, options)?;
        Self::from_core(
            py,
            call_blocking(py, &options, move |options| rimeid::Sequence::new(&name, options))?,
        )
    }

    /// The counter's name in the store.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        convert::reduce_to_constructor::<Self>(py, (self.name(),), self.0.options(), None)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<rimeid.Sequence {}>", PyString::new(py, self.name()).repr()?))
    }
}

/// The sequences of one `store`, by tag. Each is opened at its first use, with these options.
#[pyclass(frozen, weakref, module = "rimeid")]
struct Sequences(rimeid::Sequences);

impl Sequences {
    fn get_sequence(&self, py: Python<'_>, tag: &str) -> PyResult<rimeid::Sequence> {
        if let Some(sequence) = call_core(py, || Ok(self.0.get_cached(tag)))? {
            return Ok(sequence);
        }
        let tag = tag.to_owned();
        call_blocking(py, &self.0, move |sequences| sequences.get(&tag))
    }
}

#[pymethods]
impl Sequences {
    #[new]
    #[pyo3(signature = (**options))]
    fn new(py: Python<'_>, options: Option<&Keywords>) -> PyResult<Self> {
        let options = convert::extract_options(py, options)?;
        call_core(py, || rimeid::Sequences::new(&options)).map(Self)
    }

    /// Return the `Sequence` for `tag`.
    fn get(&self, py: Python<'_>, tag: &str) -> PyResult<Py<Sequence>> {
        Py::new(py, Sequence::from_core(py, self.get_sequence(py, tag)?)?)
    }

    /// Return a new number from the sequence for `tag`.
    fn next(&self, py: Python<'_>, tag: &str) -> PyResult<i64> {
        let sequence = self.get_sequence(py, tag)?;
        try_call_or_wait(py, &sequence, rimeid::Sequence::try_next, rimeid::Sequence::next)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        convert::reduce_to_constructor::<Self>(py, PyTuple::empty(py), self.0.options(), None)
    }
}

/// Readable numbers such as SO20270102000001: a prefix, the date, and a counter that restarts each period.
///
/// It is also an endless iterator.
#[pyclass(frozen, weakref, module = "rimeid")]
struct OrderNumbers(rimeid::OrderNumbers);

#[pymethods]
impl OrderNumbers {
    #[new]
    #[pyo3(signature = (name, **options))]
    fn new(py: Python<'_>, name: String, options: Option<&Keywords>) -> PyResult<Self> {
        let options = convert::extract_options(py, options)?;
        InterpreterCache::get(py)?.django.load(py)?;
        call_blocking(py, &options, move |options| rimeid::OrderNumbers::new(&name, options)).map(Self)
    }

    /// The counter's name in the store.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// Return a new order number. A period with no numbers left raises `Exhausted`.
    fn next(&self, py: Python<'_>) -> PyResult<String> {
        try_call_or_wait(py, &self.0, rimeid::OrderNumbers::try_next, rimeid::OrderNumbers::next)
    }

    /// Return a new order number, or `None` where `next` would wait.
    fn try_next(&self, py: Python<'_>) -> PyResult<Option<String>> {
        call_core(py, || self.0.try_next())
    }

    /// Return a dict of health statistics. This never waits.
    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        convert::create_stats_dict(py, || self.0.stats())
    }

    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> PyResult<String> {
        self.next(py)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        convert::reduce_to_constructor::<Self>(py, (self.name(),), self.0.options(), None)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<rimeid.OrderNumbers {}>", PyString::new(py, self.name()).repr()?))
    }
}

fast_path!(Next, |sequence: Sequence| convert::create_int(sequence.py(), sequence.get().0.next_fast()?).ok());

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Sequence>()?;
    module.add_class::<Sequences>()?;
    module.add_class::<OrderNumbers>()?;
    fast_path::override_next::<Next>(module.py())
}

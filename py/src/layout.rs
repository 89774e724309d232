//! Layouts, and the text form of an ID.

use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::convert::{self, Rounding};
use crate::errors::call_core;
use crate::export_function;

/// How time, worker and sequence are packed into an ID.
///
/// `description` is a preset such as "discord", or fields from high bits to low, such as
/// "time=39,sequence=8,worker=16,tick=10ms,epoch=2014-09-01". Where a method takes a time, it takes an aware
/// datetime, a date (midnight UTC), RFC 3339 text or Unix milliseconds.
#[pyclass(frozen, eq, hash, module = "rimeid")]
#[derive(PartialEq, Eq, Hash)]
pub struct Layout(pub rimeid::Layout);

#[pymethods]
impl Layout {
    #[new]
    #[pyo3(signature = (description = "default"))]
    fn new(py: Python<'_>, description: &str) -> PyResult<Self> {
        call_core(py, || description.parse()).map(Self)
    }

    /// Split an ID, given as an int or as decimal text, into its `Parts`. Anything else raises `InvalidId`.
    fn decode(&self, id: &Bound<'_, PyAny>) -> PyResult<Parts> {
        let (py, id) = (id.py(), convert::extract_id(id)?);
        let parts = call_core(py, || self.0.decode(id))?;
        Ok(Parts::new(parts.unix_ms, parts.worker, parts.sequence))
    }

    /// Return the ID with these parts, for backfills and fixtures. It is not reserved.
    ///
    /// A part that does not fit its field raises `InvalidOption`.
    fn compose(
        &self,
        time: &Bound<'_, PyAny>,
        worker: &Bound<'_, PyAny>,
        sequence: &Bound<'_, PyAny>,
    ) -> PyResult<i64> {
        let unix_ms = convert::extract_unix_ms(time, Rounding::Down)?;
        let (worker, sequence) =
            (convert::extract_integer("worker", worker)?, convert::extract_integer("sequence", sequence)?);
        call_core(time.py(), || self.0.compose(unix_ms, worker, sequence))
    }

    /// Return `(low, high)`, such that `low <= id < high` for every ID with `start <= time < end`.
    fn bounds(&self, start: &Bound<'_, PyAny>, end: &Bound<'_, PyAny>) -> PyResult<(i64, i64)> {
        let (start_ms, end_ms) =
            (convert::extract_unix_ms(start, Rounding::Down)?, convert::extract_unix_ms(end, Rounding::Up)?);
        call_core(start.py(), || self.0.bounds(start_ms, end_ms))
    }

    /// The time of the first tick.
    #[getter]
    fn epoch<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        convert::create_datetime(py, self.0.epoch_ms())
    }

    /// The time at which the layout runs out of IDs.
    #[getter]
    fn ends_at<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        convert::create_datetime(py, self.0.ends_at_ms())
    }

    /// The length of a tick, in milliseconds.
    #[getter]
    fn tick_ms(&self) -> i64 {
        self.0.tick_ms()
    }

    /// The size of the time field.
    #[getter]
    fn time_bits(&self) -> u32 {
        self.0.time_bits()
    }

    /// The size of the worker field.
    #[getter]
    fn worker_bits(&self) -> u32 {
        self.0.worker_bits()
    }

    /// The size of the sequence field.
    #[getter]
    fn sequence_bits(&self) -> u32 {
        self.0.sequence_bits()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String,)) {
        (py.get_type::<Self>(), (self.__str__(),))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("rimeid.Layout('{}')", self.0)
    }
}

/// The fields of an ID, from `Layout.decode`.
#[pyclass(frozen, eq, hash, get_all, module = "rimeid")]
#[derive(PartialEq, Eq, Hash)]
struct Parts {
    /// The start of the ID's tick, in milliseconds since 1970 UTC.
    unix_ms: i64,
    /// The worker that made the ID.
    worker: u64,
    /// The ID's index within its tick.
    sequence: u64,
}

#[pymethods]
impl Parts {
    #[new]
    fn new(unix_ms: i64, worker: u64, sequence: u64) -> Self {
        Self { unix_ms, worker, sequence }
    }

    /// The start of the ID's tick, as an aware datetime in UTC.
    #[getter]
    fn time<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        convert::create_datetime(py, self.unix_ms)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (i64, u64, u64)) {
        (py.get_type::<Self>(), (self.unix_ms, self.worker, self.sequence))
    }

    fn __repr__(&self) -> String {
        let Self { unix_ms, worker, sequence } = self;
        format!("rimeid.Parts(unix_ms={unix_ms}, worker={worker}, sequence={sequence})")
    }
}

/// Return an ID as 13 Crockford base-32 characters, which sort as the IDs do.
#[pyfunction]
fn to_text<'py>(id: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    convert::create_ascii_str(id.py(), rimeid::binding::to_text_bytes(convert::extract_id(id)?))
}

/// Return the ID that `to_text` wrote as `text`. Anything else raises `InvalidId`.
#[pyfunction]
fn from_text(py: Python<'_>, text: &str) -> PyResult<u64> {
    call_core(py, || rimeid::from_text(text))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Layout>()?;
    module.add_class::<Parts>()?;
    export_function(module, wrap_pyfunction!(to_text, module)?)?;
    export_function(module, wrap_pyfunction!(from_text, module)?)
}

//! Snowflake generators, and the default one.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use rimeid::binding::{self, IdSource};
use rimeid::{ErrorKind, Options};

use crate::blocking::{call_blocking, try_call_or_wait};
use crate::convert::{self, Keywords};
use crate::errors::{call_core, create_error};
use crate::export_function;
use crate::fast_path::{self, fast_path};
use crate::generator::Generator;
use crate::layout::Layout;

/// Time-ordered IDs from a given `worker`, or from one that is leased from a `coordinator`.
///
/// An option that is not given comes from the environment, such as RIMEID_WORKER. Generators with equal
/// options share their state, so construction is cheap. With neither option, this raises `WorkerRequired`.
#[pyclass(frozen, extends = Generator, module = "rimeid")]
struct Snowflake(rimeid::Snowflake);

impl Snowflake {
    fn from_core(py: Python<'_>, core: rimeid::Snowflake) -> PyResult<PyClassInitializer<Self>> {
        Ok(Generator::from_core(py, core.clone())?.add_subclass(Self(core)))
    }
}

#[pymethods]
impl Snowflake {
    #[new]
    #[pyo3(signature = (**options))]
    fn new(py: Python<'_>, options: Option<&Keywords>) -> PyResult<PyClassInitializer<Self>> {
        let options = convert::extract_options(py, options)?;
        Self::from_core(py, call_blocking(py, &options, rimeid::Snowflake::new)?)
    }

    /// The `Layout` of this generator's IDs.
    #[getter]
    fn layout(&self) -> Layout {
        Layout(self.0.layout())
    }

    /// Release this host's lease now. The next call for an ID on this host leases again.
    fn release(&self, py: Python<'_>) -> PyResult<()> {
        call_blocking(py, &self.0, rimeid::Snowflake::release)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        convert::reduce_to_constructor::<Self>(
            py,
            PyTuple::empty(py),
            self.0.options(),
            call_core(py, || Ok(binding::get_host_identity(&self.0)))?,
        )
    }

    fn __setstate__(&self, py: Python<'_>, host: &str) -> PyResult<()> {
        if call_core(py, || Ok(binding::get_host_identity(&self.0)))?.as_deref() == Some(host) {
            return Ok(());
        }
        let message = "this generator has a static worker and was pickled on another host, so the two would \
                       issue duplicate IDs; create a generator on each host, or use a coordinator";
        Err(create_error(py, ErrorKind::InvalidOption, message.into()))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let stats = convert::create_stats_dict(py, || self.0.stats())?.into_any();
        let (worker, namespace) = (stats.get_item("worker")?, stats.get_item("namespace")?.repr()?);
        Ok(format!("<rimeid.Snowflake worker={worker} namespace={namespace} layout='{}'>", self.0.layout()))
    }
}

/// Return a new ID from the default generator.
///
/// Its options come from `configure` and the environment. With no worker and no coordinator, this raises
/// `WorkerRequired`.
#[pyfunction]
fn next_id(py: Python<'_>) -> PyResult<i64> {
    try_call_or_wait(py, &Options::new(), |_| rimeid::try_next_id(), |_| rimeid::next_id())
}

/// Set the options of the default generator, replacing any set before.
///
/// Values are checked now, and the store is reached at first use.
#[pyfunction]
#[pyo3(signature = (**options))]
fn configure(py: Python<'_>, options: Option<&Keywords>) -> PyResult<()> {
    let options = convert::extract_options(py, options)?;
    call_core(py, || rimeid::configure(&options))
}

/// Return the `Snowflake` that `next_id` uses.
#[pyfunction(name = "default")]
fn get_default(py: Python<'_>) -> PyResult<Py<Snowflake>> {
    Py::new(py, Snowflake::from_core(py, call_blocking(py, &Options::new(), |_| rimeid::default())?)?)
}

/// Return the default generator's health statistics. This never waits and never raises.
///
/// An invalid option or an unreachable store is reported in `healthy` and `last_error`.
#[pyfunction]
fn get_stats(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    convert::create_stats_dict(py, rimeid::get_stats)
}

fast_path!(Next, |generator: Snowflake| convert::create_int(generator.py(), generator.get().0.next_ready()?)
    .ok());
fast_path!(NextId, |module: PyModule| convert::create_int(module.py(), binding::next_id_ready()?).ok());

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Snowflake>()?;
    fast_path::override_next::<Next>(module.py())?;
    fast_path::add_function::<NextId>(module, wrap_pyfunction!(next_id, module.py())?)?;
    export_function(module, wrap_pyfunction!(get_stats, module)?)?;
    export_function(module, wrap_pyfunction!(configure, module)?)?;
    export_function(module, wrap_pyfunction!(get_default, module)?)
}

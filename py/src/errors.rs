//! Calls into the core: errors and panics become exceptions, and warnings go to `logging`.

use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple, PyType};
use rimeid::binding::catch_panic;
use rimeid::binding::warnings::{self, Level};
use rimeid::{Error, ErrorKind};

use crate::PACKAGE;
use crate::interpreter::InterpreterCache;

/// Runs core code that never waits.
#[inline]
pub fn call_core<T>(py: Python<'_>, work: impl FnOnce() -> rimeid::Result<T>) -> PyResult<T> {
    let result = catch_panic(work);
    if warnings::is_pending() {
        log_warnings(py)?;
    }
    result.map_err(|error| create_exception(py, &error))
}

/// Returns an exception for an error that the binding detects.
pub fn create_error(py: Python<'_>, kind: ErrorKind, message: String) -> PyErr {
    create_exception(py, &Error::new(kind, message))
}

#[cold]
fn create_exception(py: Python<'_>, error: &Error) -> PyErr {
    let build = || {
        let class = get_exception_classes(py)?.as_any();
        let exception = class.get_item(error.kind().name())?.call1((error.message(),))?;
        exception.setattr("retryable", error.is_retryable())?;
        Ok(exception)
    };
    build().map_or_else(|failure| failure, PyErr::from_value)
}

#[cold]
fn log_warnings(py: Python<'_>) -> PyResult<()> {
    let mut records = Vec::new();
    warnings::drain(|level, message| records.push((level, message.to_owned())));
    let logger = py.import("logging")?.call_method1("getLogger", (PACKAGE,))?;
    for (level, message) in records {
        let method = match level {
            Level::Error => "error",
            Level::Warn => "warning",
            Level::Info => "info",
            Level::Debug | Level::Trace => "debug",
        };
        logger.call_method1(method, (message,))?;
    }
    Ok(())
}

/// Returns this interpreter's `Error` class, and its subclass for each `ErrorKind`, by name.
fn get_exception_classes(py: Python<'_>) -> PyResult<&Bound<'_, PyDict>> {
    let create_class = |name: &str, bases: Py<PyTuple>, kind: ErrorKind, doc: &str| {
        let body = PyDict::new(py);
        body.set_item("__module__", PACKAGE)?;
        body.set_item("__doc__", doc)?;
        body.set_item("kind", kind.name())?;
        body.set_item("retryable", kind.is_retryable())?;
        py.get_type::<PyType>().call1((name, bases, body))
    };
    let classes = InterpreterCache::get(py)?.exception_classes.get_or_try_init(|| {
        let classes = PyDict::new(py);
        let doc = "A failure. `kind` names it, and `retryable` says whether the call may succeed later.";
        let bases = PyTuple::new(py, [py.get_type::<PyException>()])?;
        let base = create_class("Error", bases.unbind(), ErrorKind::Internal, doc)?;
        classes.set_item("Error", &base)?;
        let value_error = py.get_type::<PyValueError>().into_any();
        for &kind in ErrorKind::ALL {
            let bases = match kind {
                ErrorKind::InvalidOption | ErrorKind::InvalidId => PyTuple::new(py, [&base, &value_error])?,
                _ => PyTuple::new(py, [&base])?,
            };
            let doc = format!("An `Error` whose `kind` is \"{kind}\". Its message says what to do.");
            classes.set_item(kind.name(), create_class(kind.name(), bases.unbind(), kind, &doc)?)?;
        }
        PyResult::Ok(Box::new(classes.unbind()))
    })?;
    Ok(classes.bind(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    get_exception_classes(module.py())?.iter().try_for_each(|(name, class)| module.add(name.str()?, class))
}

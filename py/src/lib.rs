//! The native module of the Python package. Each function converts its arguments, calls the core and
//! converts the result. Doc comments on Python-facing items are their docstrings.

mod batch;
mod blocking;
mod convert;
mod errors;
mod fast_path;
mod generator;
mod interpreter;
mod layout;
mod sequence;
mod snowflake;
mod uuids;

use std::ffi::OsString;

use pyo3::prelude::*;
use pyo3::types::PyCFunction;

/// The module that users import, and that pickles and Django migrations refer to.
const PACKAGE: &str = "rimeid";

/// Runs the `rimeid` command and returns its exit status.
#[pyfunction]
fn _run_command(py: Python<'_>, args: Vec<OsString>) -> i32 {
    py.detach(|| rimeid_cli::run(args))
}

#[cfg(feature = "test-hooks")]
#[pyfunction]
fn _trigger_panic(py: Python<'_>) -> PyResult<()> {
    errors::call_core(py, || panic!("test hook"))
}

/// Returns each option's name and its scopes, for comparison with the type stubs.
#[cfg(feature = "test-hooks")]
#[pyfunction]
fn _get_option_scopes() -> Vec<(&'static str, String)> {
    rimeid::binding::OPTIONS.iter().map(|option| (option.name, format!("{:?}", option.scopes))).collect()
}

/// Adds a public function to the module.
fn export_function(module: &Bound<'_, PyModule>, function: Bound<'_, PyCFunction>) -> PyResult<()> {
    function.setattr("__module__", PACKAGE)?;
    module.add_function(function)
}

#[pymodule]
fn _rimeid(module: &Bound<'_, PyModule>) -> PyResult<()> {
    rimeid::binding::warnings::enable_queue();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    errors::register(module)?;
    generator::register(module)?;
    snowflake::register(module)?;
    sequence::register(module)?;
    layout::register(module)?;
    uuids::register(module)?;
    interpreter::freeze_shared_classes(module)?;
    #[cfg(feature = "test-hooks")]
    {
        module.add_function(wrap_pyfunction!(_trigger_panic, module)?)?;
        module.add_function(wrap_pyfunction!(_get_option_scopes, module)?)?;
    }
    // Unlike `add`, `setattr` does not append the name to `__all__`.
    module.setattr("_run_command", wrap_pyfunction!(_run_command, module)?)
}

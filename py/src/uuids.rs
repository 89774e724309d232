//! IDs that need no worker and no store.

use std::mem;

use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyType;
use rimeid::Uuid;
use rimeid::binding::uuid_text;

use crate::convert::create_ascii_str;
use crate::errors::call_core;
use crate::fast_path::{add_function, fast_path};
use crate::interpreter::InterpreterCache;

/// One of the `__slots__` of `uuid.UUID`.
struct Slot {
    descriptor: Py<PyAny>,
    set: ffi::descrsetfunc,
}

impl Slot {
    fn find(class: &Bound<'_, PyAny>, name: &str) -> PyResult<Self> {
        let descriptor = class.getattr(name)?;
        // SAFETY: This slot of a type holds null or a `descrsetfunc`.
        let set: Option<ffi::descrsetfunc> =
            unsafe { mem::transmute(ffi::PyType_GetSlot(descriptor.get_type_ptr(), ffi::Py_tp_descr_set)) };
        let set = set.ok_or_else(|| PyTypeError::new_err(format!("uuid.UUID has no slot named {name}")))?;
        Ok(Self { descriptor: descriptor.unbind(), set })
    }

    #[inline]
    fn set(&self, object: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        // SAFETY: All three objects are alive, and the function is the descriptor's own.
        let status = unsafe { (self.set)(self.descriptor.as_ptr(), object.as_ptr(), value.as_ptr()) };
        if status == 0 { Ok(()) } else { Err(PyErr::fetch(object.py())) }
    }
}

/// Creates a `uuid.UUID` as unpickling does, without running its slow `__init__`.
pub struct UuidClass {
    class: Py<PyType>,
    int: Slot,
    is_safe: Slot,
    unknown: Py<PyAny>,
}

impl UuidClass {
    #[inline]
    fn get_cached(py: Python<'_>) -> Option<&Self> {
        InterpreterCache::get(py).ok()?.uuid_class.get()
    }

    fn import(py: Python<'_>) -> PyResult<&Self> {
        InterpreterCache::get(py)?.uuid_class.get_or_try_init(|| {
            let module = py.import("uuid")?;
            let class = module.getattr("UUID")?;
            Ok(Box::new(Self {
                int: Slot::find(&class, "int")?,
                is_safe: Slot::find(&class, "is_safe")?,
                class: class.cast_into()?.unbind(),
                unknown: module.getattr("SafeUUID")?.getattr("unknown")?.unbind(),
            }))
        })
    }

    #[inline]
    fn create_instance<'py>(&self, py: Python<'py>, uuid: Uuid) -> PyResult<Bound<'py, PyAny>> {
        // SAFETY: The class is alive, and the result is a new reference or null.
        let object = unsafe {
            Bound::from_owned_ptr_or_err(py, ffi::PyType_GenericAlloc(self.class.as_ptr().cast(), 0))
        }?;
        self.int.set(&object, uuid.as_u128().into_pyobject(py)?.as_any())?;
        self.is_safe.set(&object, self.unknown.bind(py))?;
        Ok(object)
    }
}

/// Return a random `uuid.UUID` of version 4.
#[pyfunction]
fn uuid4(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    UuidClass::import(py)?.create_instance(py, call_core(py, || Ok(rimeid::uuid4()))?)
}

/// Return a time-ordered `uuid.UUID` of version 7, greater than any that this process made before.
#[pyfunction]
fn uuid7(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    UuidClass::import(py)?.create_instance(py, call_core(py, || Ok(rimeid::uuid7()))?)
}

/// Return `str(uuid4())` without creating the object.
#[pyfunction]
fn uuid4_str(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    create_ascii_str(py, call_core(py, || Ok(uuid_text(&rimeid::uuid4())))?)
}

/// Return `str(uuid7())` without creating the object.
#[pyfunction]
fn uuid7_str(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    create_ascii_str(py, call_core(py, || Ok(uuid_text(&rimeid::uuid7())))?)
}

/// Return a MongoDB ObjectId as 24 hexadecimal characters.
#[pyfunction]
fn object_id(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    create_ascii_str(py, call_core(py, || Ok(rimeid::object_id().text()))?)
}

fast_path!(Uuid4, |module: PyModule| UuidClass::get_cached(module.py())?
    .create_instance(module.py(), rimeid::uuid4())
    .ok());
fast_path!(Uuid7, |module: PyModule| UuidClass::get_cached(module.py())?
    .create_instance(module.py(), rimeid::uuid7())
    .ok());
fast_path!(Uuid4Str, |module: PyModule| create_ascii_str(module.py(), uuid_text(&rimeid::uuid4())).ok());
fast_path!(Uuid7Str, |module: PyModule| create_ascii_str(module.py(), uuid_text(&rimeid::uuid7())).ok());
fast_path!(ObjectId, |module: PyModule| create_ascii_str(module.py(), rimeid::object_id().text()).ok());

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_function::<Uuid4>(module, wrap_pyfunction!(uuid4, module.py())?)?;
    add_function::<Uuid7>(module, wrap_pyfunction!(uuid7, module.py())?)?;
    add_function::<Uuid4Str>(module, wrap_pyfunction!(uuid4_str, module.py())?)?;
    add_function::<Uuid7Str>(module, wrap_pyfunction!(uuid7_str, module.py())?)?;
    add_function::<ObjectId>(module, wrap_pyfunction!(object_id, module.py())?)
}

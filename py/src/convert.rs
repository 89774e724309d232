//! Conversions between Python values and the core's types.

use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, PyTypeInfo, ffi};
use rimeid::jiff::Timestamp;
use rimeid::jiff::tz::Offset;
use rimeid::{ErrorKind, Options, Stat, Stats};

use crate::errors::{call_core, create_error};
use crate::interpreter::InterpreterCache;
use crate::layout::Layout;

/// Keyword arguments, as PyO3 passes them.
pub type Keywords<'py> = Bound<'py, PyDict>;

/// Reads keyword arguments as options. `None` leaves an option unset.
pub fn extract_options(py: Python<'_>, keywords: Option<&Keywords>) -> PyResult<Options> {
    let mut options = Options::new();
    for (name, value) in keywords.into_iter().flatten() {
        let name = name.cast::<PyString>()?.to_str()?;
        if value.is_none() {
            // An unknown `name` is rejected even if its value is `None`.
            call_core(py, || Options::new().set(name, ""))?;
        } else {
            let text = format_option(name, &value)?;
            call_core(py, || options.set(name, text))?;
        }
    }
    Ok(options)
}

fn format_option(name: &str, value: &Bound<'_, PyAny>) -> PyResult<String> {
    let py = value.py();
    if value.is_instance_of::<PyString>() {
        value.extract()
    } else if value.is_exact_instance_of::<PyInt>()
        || value.is_instance_of::<PyBool>()
        || value.is_instance_of::<PyFloat>()
        || value.is_instance_of::<Layout>()
    {
        value.str()?.extract()
    } else if value.hasattr("__index__")? {
        value.call_method0("__index__")?.str()?.extract()
    } else if value.hasattr("__fspath__")? {
        py.import("os")?.call_method1("fsdecode", (value,))?.extract()
    } else if value.is_instance(DatetimeObjects::get(py)?.timedelta.bind(py))? {
        Ok(format!("{}us", value.floor_div(DatetimeObjects::get(py)?.microsecond.bind(py))?))
    } else {
        let type_name = value.get_type().name()?;
        let message =
            format!("{name} cannot be of type {type_name}; expected a str, an int, a timedelta or a path");
        Err(create_error(py, ErrorKind::InvalidOption, message))
    }
}

/// Returns the `__reduce__` value for an object that is reconstructed as `T(*args, **options)`.
pub fn reduce_to_constructor<'py, T: PyTypeInfo>(
    py: Python<'py>,
    args: impl IntoPyObject<'py>,
    options: &Options,
    state: Option<String>,
) -> PyResult<Bound<'py, PyTuple>> {
    let keywords = PyDict::new(py);
    options.iter().try_for_each(|(name, value)| keywords.set_item(name, value))?;
    let constructor = py.import("copyreg")?.getattr("__newobj_ex__")?;
    (constructor, (py.get_type::<T>(), args, keywords), state).into_pyobject(py)
}

/// Reads an ID from an `int` or from decimal text.
pub fn extract_id(value: &Bound<'_, PyAny>) -> PyResult<u64> {
    if value.is_exact_instance_of::<PyInt>()
        && let Ok(id) = value.extract()
    {
        return Ok(id);
    }
    // Other values are parsed as text, so that the core reports the cause, such as a float's lost digits.
    let text = value.str()?;
    let text = text.to_string_lossy();
    call_core(value.py(), || rimeid::parse_id(&text))
}

/// Reads an `int`. One that does not fit `T` is `InvalidOption`, like any other value out of range.
pub fn extract_integer<'py, T>(name: &str, value: &Bound<'py, PyAny>) -> PyResult<T>
where
    T: for<'a> FromPyObject<'a, 'py, Error = PyErr>,
{
    value.extract().map_err(|error: PyErr| {
        if error.is_instance_of::<PyOverflowError>(value.py()) {
            create_error(
                value.py(),
                ErrorKind::InvalidOption,
                format!("{name} is negative or exceeds 64 bits"),
            )
        } else {
            error
        }
    })
}

/// Creates an `int` from an ID. IDs are never negative, and CPython converts an unsigned value faster.
#[inline(always)]
pub fn create_int(py: Python<'_>, id: i64) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: The result is a new reference or null.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyLong_FromUnsignedLongLong(id.cast_unsigned())) }
}

/// Creates a `str` from ASCII bytes.
#[inline(always)]
pub fn create_ascii_str<const N: usize>(py: Python<'_>, text: [u8; N]) -> PyResult<Bound<'_, PyAny>> {
    /// CPython copies a word at a time only from an aligned address.
    #[repr(align(8))]
    struct Aligned<T>(T);
    let text = Aligned(text);
    // SAFETY: The pointer and the length describe `text`, and the result is a new reference or null.
    unsafe {
        let text = ffi::PyUnicode_DecodeASCII(text.0.as_ptr().cast(), N as _, std::ptr::null());
        Bound::from_owned_ptr_or_err(py, text)
    }
}

/// Returns stats as a `dict`.
pub fn create_stats_dict(py: Python<'_>, get_stats: impl FnOnce() -> Stats) -> PyResult<Bound<'_, PyDict>> {
    let dict = PyDict::new(py);
    for (name, stat) in call_core(py, || Ok(get_stats()))?.iter() {
        let value = match stat {
            Stat::Bool(value) => value.into_py_any(py)?,
            Stat::Int(value) => value.into_py_any(py)?,
            Stat::Text(value) => value.into_py_any(py)?,
            _ => py.None(),
        };
        dict.set_item(name, value)?;
    }
    Ok(dict)
}

/// Cached objects from the `datetime` module.
pub struct DatetimeObjects {
    datetime: Py<PyAny>,
    timedelta: Py<PyAny>,
    unix_epoch: Py<PyAny>,
    microsecond: Py<PyAny>,
    utc: Py<PyAny>,
}

impl DatetimeObjects {
    fn get(py: Python<'_>) -> PyResult<&Self> {
        InterpreterCache::get(py)?.datetime_objects.get_or_try_init(|| {
            let module = py.import("datetime")?;
            let (datetime, timedelta) = (module.getattr("datetime")?, module.getattr("timedelta")?);
            Ok(Box::new(Self {
                unix_epoch: datetime.call1((1970, 1, 1, 0, 0, 0, 0, module.getattr("UTC")?))?.unbind(),
                microsecond: timedelta.call1((0, 0, 1))?.unbind(),
                utc: module.getattr("UTC")?.unbind(),
                datetime: datetime.unbind(),
                timedelta: timedelta.unbind(),
            }))
        })
    }
}

/// Returns an aware `datetime` in UTC.
pub fn create_datetime(py: Python<'_>, unix_ms: i64) -> PyResult<Bound<'_, PyAny>> {
    let time =
        Timestamp::from_millisecond(unix_ms).map_err(|error| PyOverflowError::new_err(error.to_string()))?;
    let (utc, objects) = (Offset::UTC.to_datetime(time), DatetimeObjects::get(py)?);
    let microsecond = utc.subsec_nanosecond() / 1000;
    let fields = (
        utc.year(),
        utc.month(),
        utc.day(),
        utc.hour(),
        utc.minute(),
        utc.second(),
        microsecond,
        &objects.utc,
    );
    objects.datetime.bind(py).call1(fields)
}

/// How to round a `datetime` to whole milliseconds.
#[derive(Clone, Copy)]
pub enum Rounding {
    Down,
    Up,
}

/// Reads Unix milliseconds from an `int`, an aware `datetime`, a `date` or text.
pub fn extract_unix_ms(value: &Bound<'_, PyAny>, rounding: Rounding) -> PyResult<i64> {
    let py = value.py();
    if value.is_exact_instance_of::<PyInt>() {
        return extract_integer("the time", value);
    }
    if value.is_instance_of::<PyString>()
        || !value.is_instance(DatetimeObjects::get(py)?.datetime.bind(py))?
    {
        let text = value.str()?;
        let text = text.to_string_lossy();
        return call_core(py, || rimeid::parse_time(&text));
    }
    if value.call_method0("utcoffset")?.is_none() {
        let message = format!("the datetime {value} has no time zone; set one, such as tzinfo=UTC");
        return Err(create_error(py, ErrorKind::InvalidOption, message));
    }
    let objects = DatetimeObjects::get(py)?;
    let unix_us: i64 = value.sub(&objects.unix_epoch)?.floor_div(&objects.microsecond)?.extract()?;
    Ok(match rounding {
        Rounding::Down => unix_us.div_euclid(1000),
        Rounding::Up => (unix_us + 999).div_euclid(1000),
    })
}

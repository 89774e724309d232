//! The calling thread's JVM.
//!
//! The `jni` crate keeps thread-local state for each native method, and asks the JVM for exceptions before and
//! after each call, which together cost as much as several IDs. So numbers and text are copied by JNI's own
//! functions. These throw only for a range outside the array, and the Java side checks ranges.

use jni::objects::{JByteArray, JLongArray, JString};
use jni::sys::{JNIEnv, jint};
use jni::{Env, EnvUnowned, Outcome};

use crate::boundary::Result;

pub struct Jvm<'l>(pub EnvUnowned<'l>);

macro_rules! jni {
    ($jvm:ident.$function:ident($($argument:expr),*)) => {{
        let env: *mut JNIEnv = $jvm.0.as_raw();
        ((**env).v1_2.$function)(env, $($argument),*)
    }};
}

impl<'l> Jvm<'l> {
    /// Runs `body` with the `jni` crate's full environment.
    pub fn with_env<T>(&mut self, body: impl FnOnce(&mut Env<'l>) -> Result<T>) -> Result<T> {
        match self.0.with_env_no_catch(body).into_outcome() {
            Outcome::Ok(value) => Ok(value),
            Outcome::Err(failure) => Err(failure),
            Outcome::Panic(payload) => std::panic::resume_unwind(payload),
        }
    }

    pub fn create_string(&mut self, text: &str) -> Result<JString<'l>> {
        self.with_env(|env| Ok(env.new_string(text)?))
    }

    #[inline]
    pub fn read_string(&self, string: &JString) -> String {
        assert!(!string.is_null(), "`string` is null");
        // SAFETY: the string is live, and the buffer has room for all of it.
        let units = unsafe {
            let mut units = vec![0; jni!(self.GetStringLength(string.as_raw())) as usize];
            jni!(self.GetStringRegion(string.as_raw(), 0, units.len() as jint, units.as_mut_ptr()));
            units
        };
        String::from_utf16_lossy(&units)
    }

    #[inline]
    pub fn read_longs(&self, array: &JLongArray, longs: &mut [i64]) {
        // SAFETY: the array is live, and no more is copied than `longs` holds.
        unsafe { jni!(self.GetLongArrayRegion(array.as_raw(), 0, longs.len() as jint, longs.as_mut_ptr())) }
    }

    #[inline]
    pub fn write_longs(&self, array: &JLongArray, start: jint, longs: &[i64]) {
        // SAFETY: the array is live, and no more is copied than `longs` holds.
        unsafe { jni!(self.SetLongArrayRegion(array.as_raw(), start, longs.len() as jint, longs.as_ptr())) }
    }

    /// Java builds a string from a byte array faster than JNI's `NewStringUTF` does.
    #[inline]
    pub fn write_ascii(&self, array: &JByteArray, text: &[u8]) {
        // SAFETY: the array is live, and no more is copied than `text` holds.
        unsafe { jni!(self.SetByteArrayRegion(array.as_raw(), 0, text.len() as jint, text.as_ptr().cast())) }
    }
}

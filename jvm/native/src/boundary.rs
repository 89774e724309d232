//! The JNI boundary: converts errors and panics to exceptions, and passes warnings to the Java logger.

use std::ffi::c_void;

use jni::objects::{JClass, JObjectArray, JString, JThrowable};
use jni::sys::{JNI_VERSION_1_8, jint};
use jni::{Env, EnvUnowned, JValue, jni_sig, jni_str};
use rimeid::binding::catch_panic;
use rimeid::binding::warnings;
use rimeid::{Error, ErrorKind, Options};

use crate::jvm::Jvm;

/// A `String[]`.
pub type Strings<'l> = JObjectArray<'l, JString<'l>>;

/// An error of the core, or of a call back into the JVM.
pub struct Failure(Error);

pub type Result<T> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<jni::errors::Error> for Failure {
    fn from(error: jni::errors::Error) -> Self {
        Self(Error::new(ErrorKind::Internal, format!("a JNI call failed ({error}); please report this")))
    }
}

#[unsafe(no_mangle)]
extern "system" fn JNI_OnLoad(_vm: *mut c_void, _reserved: *mut c_void) -> jint {
    warnings::enable_queue();
    JNI_VERSION_1_8
}

/// Exports each function as a static method of `io.rimeid.Native`, whose body runs inside [`run_call`] and
/// returns a `Result`. The first parameter is the [`Jvm`], and `'l` is the lifetime of local references.
macro_rules! native_methods {
    ($(fn $name:ident($jvm:pat $(, $parameter:ident: $type:ty)*) $(-> $output:ty)? $body:block)*) => {$(
        #[jni::jni_mangle("io.rimeid.Native")]
        pub fn $name<'l>(env: jni::EnvUnowned<'l>, class: jni::objects::JClass<'l> $(, $parameter: $type)*)
        $(-> $output)? {
            $crate::boundary::run_call(env, class, |$jvm| $body)
        }
    )*};
}
pub(crate) use native_methods;

/// Runs the body of a native method of `class`, which is `io.rimeid.Native`.
#[inline]
pub fn run_call<'l, T: Default>(
    env: EnvUnowned<'l>,
    class: JClass<'l>,
    body: impl FnOnce(&mut Jvm<'l>) -> Result<T>,
) -> T {
    let mut jvm = Jvm(env);
    let (value, error) = match catch_panic(|| body(&mut jvm)) {
        Ok(value) => (value, None),
        Err(Failure(error)) => (T::default(), Some(error)),
    };
    if error.is_some() || warnings::is_pending() {
        // Reporting fails only by leaving an exception pending, which the caller then sees.
        let _ = jvm.0.with_env(|env| report_to_java(env, &class, error));
    }
    value
}

#[cold]
fn report_to_java(env: &mut Env, class: &JClass, error: Option<Error>) -> jni::errors::Result<()> {
    if env.exception_check() {
        return Ok(());
    }
    // The logger runs after the drain, because an appender may itself request an ID.
    let mut pending = Vec::new();
    warnings::drain(|level, message| pending.push((level as i32, message.to_owned())));
    for (level, message) in pending {
        env.with_local_frame(1, |env| {
            let message = env.new_string(message)?;
            let arguments = [JValue::Int(level), JValue::Object(&message)];
            env.call_static_method(
                class,
                jni_str!("logWarning"),
                jni_sig!("(ILjava/lang/String;)V"),
                &arguments,
            )?
            .v()
        })?;
    }
    let Some(error) = error else { return Ok(()) };
    let (kind, message) = (env.new_string(error.kind().name())?, env.new_string(error.message())?);
    let arguments = [JValue::Object(&kind), JValue::Bool(error.is_retryable()), JValue::Object(&message)];
    let signature = jni_sig!("(Ljava/lang/String;ZLjava/lang/String;)Ljava/lang/Throwable;");
    let exception = env.call_static_method(class, jni_str!("createException"), signature, &arguments)?.l()?;
    let exception = env.cast_local::<JThrowable>(exception)?;
    env.throw(exception)
}

/// Reads options from alternating names and values.
pub fn read_options(jvm: &mut Jvm, pairs: &Strings) -> Result<Options> {
    let mut options = Options::new();
    for index in (0..jvm.with_env(|env| Ok(pairs.len(env)?))?).step_by(2) {
        let (name, value) = (read_element(jvm, pairs, index)?, read_element(jvm, pairs, index + 1)?);
        options.set(&name, value)?;
    }
    Ok(options)
}

fn read_element(jvm: &mut Jvm, strings: &Strings, index: usize) -> Result<String> {
    let string = jvm.with_env(|env| Ok(strings.get_element(env, index)?))?;
    let text = jvm.read_string(&string);
    jvm.with_env(|env| {
        env.delete_local_ref(string);
        Ok(text)
    })
}

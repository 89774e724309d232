//! Calls into the core: errors and panics become `RimeIdError`s, and warnings go to `process.emitWarning`.

use std::thread;

use napi::bindgen_prelude::{FnArgs, FunctionRef, Object, ToNapiValue, Unknown};
use napi::{Env, Result};
use napi_derive::napi;
use rimeid::binding::{catch_panic, warnings};
use rimeid::{Error, ErrorKind};

type ErrorFactory = FunctionRef<FnArgs<(&'static str, String, bool)>, Unknown<'static>>;

/// The `RIMEID_*` variables of `process.env`, or `None` if it is the process's environment.
pub(crate) type Environment = Option<Vec<(String, String)>>;

struct Hooks {
    read_environment: FunctionRef<(), Environment>,
    create_error: ErrorFactory,
    warn: FunctionRef<FnArgs<(String, bool)>, ()>,
}

/// Sets the functions that create an error, emit a warning and read `process.env` on this thread.
#[napi]
pub fn set_hooks(
    env: &Env,
    create_error: ErrorFactory,
    warn: FunctionRef<FnArgs<(String, bool)>, ()>,
    read_environment: FunctionRef<(), Environment>,
) -> Result<()> {
    warnings::enable_queue();
    let hooks = Hooks { read_environment, create_error, warn };
    match env.get_instance_data::<Hooks>()? {
        // A test runner evaluates `lib/` once for each test file, over one loaded module.
        Some(old) => *old = hooks,
        None => env.set_instance_data(hooks, (), drop)?,
    }
    Ok(())
}

fn get_hooks(env: &Env) -> Result<&'static Hooks> {
    let hooks = env.get_instance_data::<Hooks>()?;
    hooks.map(|hooks| &*hooks).ok_or_else(|| napi::Error::from_reason("load rimeid by its package name"))
}

pub(crate) fn read_environment(env: &Env) -> Result<Environment> {
    get_hooks(env)?.read_environment.borrow_back(env)?.call(())
}

/// Returns whether the process's environment has the variable `name`.
#[napi]
pub fn has_variable(name: String) -> bool {
    std::env::var_os(name).is_some()
}

#[cold]
fn emit_warnings(env: &Env) -> Result<()> {
    let warn = get_hooks(env)?.warn.borrow_back(env)?;
    let mut messages = Vec::new();
    warnings::drain(|level, message| messages.push((message.to_owned(), level <= warnings::Level::Warn)));
    messages.into_iter().try_for_each(|message| warn.call(message.into()))
}

/// Runs `work` on this thread. An error or a panic is thrown as a `RimeIdError`.
pub(crate) fn call_core<T>(env: &Env, work: impl FnOnce() -> rimeid::Result<T>) -> Result<T> {
    let result = catch_panic(work);
    if warnings::is_pending() {
        emit_warnings(env)?;
    }
    result.or_else(|error| {
        let parts = (error.kind().name(), error.message().to_owned(), error.is_retryable());
        Err(get_hooks(env)?.create_error.borrow_back(env)?.call(parts.into())?.into())
    })
}

/// Runs `work` on a new thread, then `finish` on this one, and returns a promise of the result.
///
/// libuv's pool is not used: it has four threads, so an outage would starve file and DNS
/// operations, and Node waits for them before it exits.
pub(crate) fn spawn_call<T: Send + 'static, Value: ToNapiValue + 'static>(
    env: &Env,
    work: impl FnOnce() -> rimeid::Result<T> + Send + 'static,
    finish: fn(T) -> Value,
) -> Result<Object<'_>> {
    let (deferred, promise) = env.create_deferred()?;
    let spawn_result = thread::Builder::new().name("rimeid-wait".into()).spawn({
        let deferred = deferred.clone();
        move || deferred.resolve(create_resolver(catch_panic(work), finish))
    });
    if let Err(cause) = spawn_result {
        let error = Error::new(ErrorKind::Internal, format!("cannot start a thread: {cause}"));
        deferred.resolve(create_resolver(Err(error), finish));
    }
    Ok(promise)
}

fn create_resolver<T, Value>(
    result: rimeid::Result<T>,
    finish: fn(T) -> Value,
) -> impl FnOnce(Env) -> Result<Value> {
    move |env| call_core(&env, || result.map(finish))
}

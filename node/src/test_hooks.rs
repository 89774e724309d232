//! Functions for tests/node. The shipped module does not have them.

use napi::bindgen_prelude::Object;
use napi::{Env, Result};
use napi_derive::napi;

use crate::calls::{call_core, spawn_call};

/// Returns each option's name and its scopes.
#[napi]
pub fn get_option_scopes() -> Vec<(&'static str, String)> {
    rimeid::binding::OPTIONS.iter().map(|option| (option.name, format!("{:?}", option.scopes))).collect()
}

/// Returns the name of every error kind.
#[napi]
pub fn get_error_kinds() -> Vec<&'static str> {
    rimeid::ErrorKind::ALL.iter().map(|kind| kind.name()).collect()
}

/// Panics on the calling thread.
#[napi]
pub fn trigger_panic(env: &Env) -> Result<()> {
    call_core(env, || panic!("test hook"))
}

/// Panics on a background thread.
#[napi]
pub fn trigger_panic_async(env: &Env) -> Result<Object<'_>> {
    spawn_call(env, || panic!("test hook"), |(): ()| ())
}

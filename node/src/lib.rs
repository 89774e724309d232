//! The native module of the Node package. `lib/` wraps these free functions in classes, because a
//! napi-rs method costs several times as much as a free function. `lib/rimeid.node.d.ts` has their types.

pub mod calls;
pub mod fast_path;
pub mod formats;
pub mod generators;
pub mod handles;
#[cfg(feature = "test-hooks")]
pub mod test_hooks;

/// Runs the `rimeid` command and returns its exit status.
#[napi_derive::napi(catch_unwind)]
pub fn run_command(args: Vec<String>) -> i32 {
    rimeid_cli::run(args.into_iter().map(Into::into).collect())
}

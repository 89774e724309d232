//! The `rimeid` command, as a library, so that the wheel and the npm package provide it too.

mod admin;
mod args;
mod bounds;
mod check;
mod decode;
mod failure;
mod generate;
mod output;

use std::ffi::OsString;

use clap::ArgMatches;
use rimeid::binding::catch_panic;

use failure::{CommandResult, Failure};
use output::Output;

/// Runs the command with `args`, which exclude the program name, and returns its exit status:
/// 0, or 1 on failure, or 2 on a usage error. The process must ignore `SIGPIPE`, as Rust, Python and Node do.
///
/// ```
/// assert_eq!(rimeid_cli::run(vec!["uuid".into()]), 0);
/// assert_eq!(rimeid_cli::run(vec!["next".into(), "--worker=seven".into()]), 2);
/// ```
pub fn run(args: Vec<OsString>) -> i32 {
    let matches = match args::build_command().try_get_matches_from(args) {
        Ok(matches) => matches,
        Err(error) => {
            let _ = error.print();
            return error.exit_code();
        }
    };
    rimeid::binding::warnings::enable_queue();
    let mut output = Output::default();
    let result = catch_panic(|| dispatch(&matches, &mut output));
    // IDs that were issued before a failure are still printed.
    let flushed = output.flush().map_err(Failure::from);
    result.and(flushed).map_or_else(Failure::report, |()| 0)
}

fn dispatch(mut args: &ArgMatches, output: &mut Output) -> CommandResult {
    let mut path = Vec::new();
    let mut options = rimeid::Options::new();
    while let Some((name, inner)) = args.subcommand() {
        path.push(name);
        args = inner;
        args::collect_options(args, &mut options)?;
    }
    match path[..] {
        ["next"] => generate::print_snowflakes(args, &options, output),
        ["decode"] => decode::decode_ids(args, &options, output),
        ["bounds"] => bounds::print_bounds(args, &options, output),
        ["check"] => check::check_stores(args, &options, output),
        ["workers"] => admin::list_workers(args, &options, output),
        ["workers", "release"] => admin::release_worker(&options, output),
        ["workers", "reserve"] => admin::reserve_workers(args, &options, output),
        ["workers", "unreserve"] => admin::unreserve_workers(args, &options, output),
        ["workers", "reset"] => admin::reset_worker(&options, output),
        ["sequence", "create"] => admin::create_sequence(args, &options, output),
        ["sequence", "list"] => admin::list_sequences(args, &options, output),
        ["sequence", "show"] => admin::show_sequence(args, &options, output),
        ["sequence", "raise"] => admin::raise_sequence(args, &options, output),
        ["sequence", "next"] => generate::print_sequence_numbers(args, &options, output),
        ["order-number"] => generate::print_order_numbers(args, &options, output),
        ["uuid"] => generate::print_uuids(args, output),
        ["object-id"] => generate::print_object_ids(args, output),
        _ => unreachable!("clap accepts no other command"),
    }
}

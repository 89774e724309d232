//! The commands that inspect and repair workers and sequences.

use clap::ArgMatches;
use rimeid::Options;
use rimeid::binding::admin;
use rimeid::binding::store::Counter;
use serde_json::json;

use crate::args::get_value;
use crate::failure::CommandResult;
use crate::output::{Output, append_time, print_error, strip_control_characters};

pub(crate) fn list_workers(args: &ArgMatches, options: &Options, output: &mut Output) -> CommandResult {
    let workers = admin::workers(options)?;
    let json = args.get_flag("json");
    if !json {
        output.write_line(format_args!("{:<7} {:<8} {:<25} WHO", "WORKER", "STATE", "CEILING"))?;
    }
    for admin::WorkerInfo { worker, state, who, ceiling_ms, this_host } in workers {
        let mut ceiling = String::new();
        if matches!(state, "leased" | "free") {
            append_time(&mut ceiling, ceiling_ms);
        }
        if json {
            output.write_line(json!({
                "worker": worker, "state": state, "ceiling": ceiling, "ceiling_ms": ceiling_ms,
                "who": who, "this_host": this_host,
            }))?;
        } else {
            let who = strip_control_characters(&who);
            let suffix = if this_host { " (this host)" } else { "" };
            output.write_line(format_args!("{worker:<7} {state:<8} {ceiling:<25} {who}{suffix}"))?;
        }
    }
    Ok(())
}

pub(crate) fn release_worker(options: &Options, output: &mut Output) -> CommandResult {
    let workers = admin::release(options)?;
    if workers.is_empty() {
        output.write_line(
            "this host holds no worker in this namespace: give its services' coordinator and namespace",
        )?;
    }
    Ok(workers.iter().try_for_each(|worker| output.write_line(format_args!("released worker {worker}")))?)
}

pub(crate) fn reset_worker(options: &Options, output: &mut Output) -> CommandResult {
    admin::reset(options)?;
    print_error(
        "warning: any ID that this worker issued with a future timestamp can be issued again when the clock \
         reaches that time; if such IDs are in use, give this host another worker instead",
    );
    Ok(output.write_line("the worker starts again from the present time")?)
}

pub(crate) fn reserve_workers(args: &ArgMatches, options: &Options, output: &mut Output) -> CommandResult {
    let range: String = get_value(args, "RANGE");
    for admin::WorkerInfo { worker, who, ceiling_ms, .. } in admin::reserve_workers(&range, options)? {
        let (who, mut ceiling) = (strip_control_characters(&who), String::new());
        append_time(&mut ceiling, ceiling_ms);
        print_error(format_args!(
            "warning: worker {worker} is leased by {who}, which may use it until {ceiling}; do not use it \
             elsewhere before then"
        ));
    }
    Ok(output.write_line(format_args!("reserved workers {}", range.trim()))?)
}

pub(crate) fn unreserve_workers(args: &ArgMatches, options: &Options, output: &mut Output) -> CommandResult {
    let range: String = get_value(args, "RANGE");
    admin::unreserve_workers(&range, options)?;
    Ok(output.write_line(format_args!("unreserved workers {}", range.trim()))?)
}

pub(crate) fn create_sequence(args: &ArgMatches, options: &Options, output: &mut Output) -> CommandResult {
    let name: String = get_value(args, "NAME");
    if !admin::create_sequence(&name, options)? {
        print_error(format_args!("the sequence {name:?} already exists, and is unchanged"));
    }
    show_sequence(args, options, output)
}

pub(crate) fn show_sequence(args: &ArgMatches, options: &Options, output: &mut Output) -> CommandResult {
    let name: String = get_value(args, "NAME");
    print_counter(args, &name, admin::show_sequence(&name, options)?, output)
}

pub(crate) fn list_sequences(args: &ArgMatches, options: &Options, output: &mut Output) -> CommandResult {
    admin::list_sequences(options)?
        .into_iter()
        .try_for_each(|(name, counter)| print_counter(args, &name, counter, output))
}

pub(crate) fn raise_sequence(args: &ArgMatches, options: &Options, output: &mut Output) -> CommandResult {
    let name: String = get_value(args, "NAME");
    print_counter(args, &name, admin::raise_sequence(&name, get_value(args, "TO"), options)?, output)
}

fn print_counter(
    args: &ArgMatches,
    name: &str,
    Counter { next, step }: Counter,
    output: &mut Output,
) -> CommandResult {
    if args.get_flag("json") {
        // A string, like every ID: a JSON number loses digits above 2^53.
        return Ok(output.write_line(json!({ "name": name, "next": next.to_string(), "step": step }))?);
    }
    let step = step.map(|step| format!(" step={step}")).unwrap_or_default();
    Ok(output.write_line(format_args!("{} next={next}{step}", strip_control_characters(name)))?)
}

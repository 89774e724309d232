//! The command line. Generator flags come from the core's table of options.

use clap::{Arg, ArgAction, ArgMatches, Command};
use rimeid::Options;
use rimeid::binding::{OPTIONS, OptionInfo, Scope};

/// The maximum `--count`: about 40 minutes of one worker's IDs.
const MAX_COUNT: i64 = 10_000_000_000;

pub(crate) fn build_command() -> Command {
    Command::new("rimeid")
        .bin_name("rimeid")
        .no_binary_name(true)
        .version(env!("CARGO_PKG_VERSION"))
        .about("Unique, time-ordered IDs")
        .after_help("Exit status: 0; 1 on failure; 2 on a usage error.")
        .arg_required_else_help(true)
        .subcommand_required(true)
        .args_override_self(true)
        .subcommands([
            Command::new("next")
                .about("Print Snowflake IDs, one a line")
                .args([build_count_flag(), build_switch("text", "Print the 13-character text form")])
                .args(build_option_flags(Scope::Snowflake)),
            build_decode_command(),
            Command::new("bounds")
                .about("Print LOW and HIGH, such that LOW <= id < HIGH where FROM <= time < TO")
                .args([build_time_arg("FROM"), build_time_arg("TO"), build_layout_flag(), build_json_flag()]),
            build_check_command(),
            build_workers_command(),
            build_sequence_command(),
            Command::new("order-number")
                .about("Print order numbers, one a line")
                .args([build_name_arg(), build_count_flag()])
                .args(build_option_flags(Scope::OrderNumbers)),
            Command::new("uuid")
                .about("Print version 7 UUIDs, one a line")
                .args([build_count_flag(), build_switch("v4", "Print random (version 4) UUIDs")]),
            Command::new("object-id").about("Print MongoDB ObjectIds, one a line").arg(build_count_flag()),
        ])
}

fn build_decode_command() -> Command {
    let ids = Arg::new("ID")
        .num_args(0..)
        .allow_negative_numbers(true)
        .help("Snowflake IDs, decimal or in text form, UUIDv7s, ObjectIds, or files of them; standard input if none");
    let form = Arg::new("as")
        .long("as")
        .value_name("FORM")
        .value_parser(["decimal", "text", "uuid", "object-id"])
        .ignore_case(true)
        .help("Read every ID in this form; without it, digits alone are decimal");
    let column = Arg::new("column")
        .long("column")
        .value_name("NAME")
        .help("The column or JSON key that holds the IDs [default: id]");
    Command::new("decode").about("Print the time and other fields of IDs").args([
        ids,
        column,
        build_layout_flag(),
        form,
        build_json_flag(),
    ])
}

fn build_check_command() -> Command {
    let store = OPTIONS.iter().filter(|option| option.name == "store").map(build_option_flag);
    Command::new("check")
        .about("Check the coordinator and the store before deploying; writes nothing")
        .arg(build_json_flag())
        .args(build_option_flags(Scope::Snowflake).chain(store))
}

fn build_workers_command() -> Command {
    let range =
        Arg::new("RANGE").required(true).value_name("LOW-HIGH").help("Worker IDs, inclusive, such as 0-511");
    Command::new("workers")
        .about("List the workers in the coordinator, or else in the state directory")
        .arg(build_json_flag())
        .args(build_option_flags(Scope::Snowflake).map(|flag| flag.global(true)))
        .subcommands([
            Command::new("release").about("Release this host's lease now"),
            Command::new("reserve").about("Prevent every host from leasing these workers").arg(range.clone()),
            Command::new("unreserve").about("Allow hosts to lease these workers again").arg(range),
            Command::new("reset").about(
                "Restart a static worker from the present time, after a clock jump or a damaged record",
            ),
        ])
}

fn build_sequence_command() -> Command {
    let to = Arg::new("TO")
        .required(true)
        .value_parser(parse_integer)
        .help("The lowest number to issue from now on");
    Command::new("sequence")
        .about("Manage and use sequences")
        .arg_required_else_help(true)
        .subcommand_required(true)
        .args(build_option_flags(Scope::Sequence).map(|flag| flag.global(true)))
        .subcommands([
            Command::new("create")
                .about("Create a sequence at --start, or at 1, unless it exists")
                .args([build_name_arg(), build_json_flag()]),
            Command::new("list").about("Print every sequence, as show does").arg(build_json_flag()),
            Command::new("show")
                .about("Print the next free number and the step")
                .args([build_name_arg(), build_json_flag()]),
            Command::new("next")
                .about("Print numbers, one a line")
                .args([build_name_arg(), build_count_flag()]),
            Command::new("raise").about("Skip every number below TO; a sequence is never lowered").args([
                build_name_arg(),
                to,
                build_json_flag(),
            ]),
        ])
}

fn build_option_flags(scope: Scope) -> impl Iterator<Item = Arg> {
    OPTIONS.iter().filter(move |option| option.scopes.contains(&scope)).map(build_option_flag)
}

fn build_option_flag(option: &OptionInfo) -> Arg {
    let mut help = option.help.to_owned();
    if !["", "none"].contains(&option.default) {
        help += &format!(" [default: {}]", option.default);
    }
    if let Some(variable) = option.variable() {
        help += &format!(" [env: {variable}]");
    }
    Arg::new(option.name)
        .long(option.name.replace('_', "-"))
        .alias(option.name)
        .value_name("VALUE")
        .allow_negative_numbers(true)
        .help_heading("Generator options")
        .help(help)
}

fn build_layout_flag() -> Arg {
    build_option_flag(OPTIONS.iter().find(|option| option.name == "layout").expect("layout is an option"))
        .help_heading(None)
}

fn build_switch(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
}

fn build_json_flag() -> Arg {
    build_switch("json", "Print a JSON object a line")
}

fn build_name_arg() -> Arg {
    Arg::new("NAME").required(true).help("The name in the store")
}

fn build_time_arg(name: &'static str) -> Arg {
    Arg::new(name).required(true).help("A UTC date, an RFC 3339 time or Unix milliseconds")
}

fn build_count_flag() -> Arg {
    let parse = |text: &str| match parse_integer(text) {
        Ok(count @ 0..=MAX_COUNT) => Ok(count.unsigned_abs()),
        _ => Err(format!("expected an integer from 0 to {MAX_COUNT}")),
    };
    Arg::new("count")
        .short('n')
        .long("count")
        .value_name("COUNT")
        .default_value("1")
        .allow_negative_numbers(true)
        .value_parser(parse)
        .help("The number of lines to print")
}

fn parse_integer(text: &str) -> Result<i64, &'static str> {
    text.trim().parse().map_err(|_| "expected an integer below 2^63")
}

/// Adds the generator flags in `args` to `options`.
pub(crate) fn collect_options(args: &ArgMatches, options: &mut Options) -> rimeid::Result<()> {
    for option in OPTIONS {
        if let Ok(Some(value)) = args.try_get_one::<String>(option.name) {
            options.set(option.name, value)?;
        }
    }
    Ok(())
}

/// Returns the value of an argument that is required or has a default.
pub(crate) fn get_value<T: Clone + Send + Sync + 'static>(args: &ArgMatches, name: &str) -> T {
    args.get_one::<T>(name).expect("the argument is required or has a default").clone()
}

#[test]
fn the_parser_is_consistent() {
    build_command().debug_assert();
}

//! `rimeid bounds`.

use clap::ArgMatches;
use rimeid::Options;
use rimeid::binding::admin;
use serde_json::json;

use crate::args::get_value;
use crate::failure::{CommandResult, Failure};
use crate::output::Output;

pub(crate) fn print_bounds(args: &ArgMatches, options: &Options, output: &mut Output) -> CommandResult {
    let parse_time = |name| {
        rimeid::parse_time(&get_value::<String>(args, name))
            .map_err(|error| Failure::Argument(format!("{name}: {error}")))
    };
    let layout = admin::layout(options)?;
    let (low, high) = layout.bounds(parse_time("FROM")?, parse_time("TO")?)?;
    if args.get_flag("json") {
        output.write_line(
            json!({ "low": low.to_string(), "high": high.to_string(), "layout": layout.to_string() }),
        )?;
    } else {
        output.write_number(low.cast_unsigned()).write(" ").write_number(high.cast_unsigned()).end_line()?;
    }
    Ok(())
}

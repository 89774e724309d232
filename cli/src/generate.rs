//! The commands that print new IDs.

use clap::ArgMatches;
use rimeid::binding::{Generator, IdSource, Wait, admin};
use rimeid::{Options, OrderNumbers, Snowflake};

use crate::args::get_value;
use crate::failure::CommandResult;
use crate::output::Output;

/// The maximum number of IDs reserved before printing, which bounds the waste if the pipe closes.
const MAX_BATCH_SIZE: u64 = 65_536;

pub(crate) fn print_snowflakes(args: &ArgMatches, options: &Options, output: &mut Output) -> CommandResult {
    print_ids(Snowflake::new(options)?.into(), get_value(args, "count"), args.get_flag("text"), output)
}

pub(crate) fn print_sequence_numbers(
    args: &ArgMatches,
    options: &Options,
    output: &mut Output,
) -> CommandResult {
    let sequence = admin::exact_sequence(&get_value::<String>(args, "NAME"), options)?;
    print_ids(sequence.into(), get_value(args, "count"), false, output)
}

fn print_ids(generator: Generator, mut count: u64, as_text: bool, output: &mut Output) -> CommandResult {
    while count > 0 {
        for id in generator.reserve(count.min(MAX_BATCH_SIZE) as usize, Wait::Yes)?.into_iter().flatten() {
            if as_text {
                output.write(rimeid::binding::to_text_bytes(id.cast_unsigned())).end_line()?;
            } else {
                output.write_number(id.cast_unsigned()).end_line()?;
            }
            count -= 1;
        }
    }
    Ok(())
}

pub(crate) fn print_order_numbers(
    args: &ArgMatches,
    options: &Options,
    output: &mut Output,
) -> CommandResult {
    let numbers = OrderNumbers::new(&get_value::<String>(args, "NAME"), options)?;
    print_repeatedly(args, || {
        output.write(numbers.next()?).end_line()?;
        // Each number costs a round trip, and a lost one leaves a visible gap, so flush each line.
        Ok(output.flush()?)
    })
}

pub(crate) fn print_uuids(args: &ArgMatches, output: &mut Output) -> CommandResult {
    let uuid = if args.get_flag("v4") { rimeid::uuid4 } else { rimeid::uuid7 };
    print_repeatedly(args, || Ok(output.write(rimeid::binding::uuid_text(&uuid())).end_line()?))
}

pub(crate) fn print_object_ids(args: &ArgMatches, output: &mut Output) -> CommandResult {
    print_repeatedly(args, || Ok(output.write(rimeid::object_id().text()).end_line()?))
}

fn print_repeatedly(args: &ArgMatches, mut print: impl FnMut() -> CommandResult) -> CommandResult {
    (0..get_value::<u64>(args, "count")).try_for_each(|_| print())
}

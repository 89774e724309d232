//! `rimeid check`.

use clap::ArgMatches;
use rimeid::Options;
use rimeid::binding::admin;
use rimeid::binding::store::{Finding, Status};
use serde_json::json;

use crate::failure::{CommandResult, Failure};
use crate::output::{Output, strip_control_characters};

pub(crate) fn check_stores(args: &ArgMatches, options: &Options, output: &mut Output) -> CommandResult {
    let mut failure_count = 0;
    for report in admin::check(options)? {
        let (option, url) = (report.option, report.url);
        for Finding { name, status, detail } in report.findings {
            failure_count += u32::from(status == Status::Failed);
            let status = match status {
                Status::Ok => "ok",
                Status::Warning => "warning",
                Status::Failed => "failed",
            };
            if args.get_flag("json") {
                output.write_line(json!({ "option": option, "url": url, "check": name, "status": status, "detail": detail }))?;
            } else {
                output.write_line(format_args!(
                    "{status:<8} {option:<12} {name:<15} {}",
                    strip_control_characters(&detail)
                ))?;
            }
        }
    }
    if failure_count == 0 { Ok(()) } else { Err(Failure::Checks(failure_count)) }
}

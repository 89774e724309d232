use std::time::Duration;

use rimeid::ErrorKind::*;
use rimeid::Sequence;
use rimeid::binding::OPTIONS;

use crate::{Host, assert_fails, get_number};

#[test]
fn a_worker_is_never_guessed() {
    let host = Host::new();
    assert_fails(
        host.snowflake().worker("none").coordinator("none").build(),
        WorkerRequired,
        "RIMEID_COORDINATOR",
    );
    for bad in ["", "abc", "-1", "1024", "1.5"] {
        assert_fails(host.snowflake().worker(bad).build(), InvalidOption, "0 to 1023");
    }
    for seven in [" 7 ", "07", "7\r\n"] {
        assert_eq!(get_number(host.snowflake().worker(seven).build().unwrap().stats(), "worker"), 7);
    }
}

#[test]
fn a_bad_value_names_the_option_and_what_it_allows() {
    let host = Host::new();
    let base = || host.snowflake().worker(1);
    base().max_rollback(Duration::from_micros(1500)).timeout("1M 30S").lease("PT10S").build().unwrap();
    assert_fails(base().timeout(5).build(), InvalidOption, "timeout=\"5\" is not valid: expected a duration");
    assert_fails(base().timeout("1,000ms").build(), InvalidOption, "no comma");
    base().timeout("1m, 1.5s").lease("7d").build().unwrap();
    assert_fails(base().lease("999ms").build(), InvalidOption, "from 1s");
    assert_fails(base().worker(1020).width(8).build(), InvalidOption, "0 to 1023");
    assert_fails(base().layout("js").fallback("random").build(), InvalidOption, "too few bits");
    assert_fails(base().worker(1023).fallback("random").build(), InvalidOption, "kept for fallback");
    let mut pool_options = rimeid::Options::new();
    pool_options.set("max_age", "1s").unwrap();
    assert_fails(rimeid::Snowflake::new(&pool_options), InvalidOption, "not an option of Snowflake");
    assert_fails(
        Sequence::builder("s").store(host.store()).stride(2).offset(2).build(),
        InvalidOption,
        "0 to 1",
    );
    assert_fails(base().build().unwrap().next_many(1_000_000_000_000), InvalidOption, "100000000");
}

#[test]
fn a_malformed_url_does_not_show_its_password() {
    let error = Host::new().snowflake().coordinator("zkk://user:hunter2@host").build().unwrap_err();
    assert_eq!(error.kind(), InvalidOption);
    assert!(!error.message().contains("hunter2"), "{error}");
}

#[test]
fn the_manual_lists_every_option_with_its_default() {
    let manual = include_str!("../../../docs/options.md");
    for option in OPTIONS {
        let row = manual
            .lines()
            .find(|line| line.starts_with(&format!("| `{}` |", option.name)))
            .expect(option.name);
        assert!(
            ["none", ""].contains(&option.default) || row.contains(&format!("`{}`", option.default)),
            "{row}"
        );
    }
}

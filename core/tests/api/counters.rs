use std::fs;

use rimeid::ErrorKind::*;
use rimeid::{OrderNumbers, Pool, Sequence};

use crate::{Host, assert_distinct, assert_fails, get_number, take_concurrently};

#[test]
fn one_client_leaves_no_gaps_and_its_step_grows() {
    let host = Host::new();
    assert_fails(Sequence::builder("s").store(host.store()).build(), UnknownSequence, "\"s\"");
    let sequence =
        Sequence::builder("s").store(host.store()).start(5).step(10).max_step(640).build().unwrap();
    let mut all = sequence.next_many(5000).unwrap();
    all.extend(take_concurrently(200, 50, || sequence.next().unwrap()));
    all.sort_unstable();
    assert!(all.into_iter().eq(5..15_005));
    assert_eq!(get_number(sequence.stats(), "step"), 640);
}

#[test]
fn clients_that_race_on_a_file_never_repeat() {
    let host = Host::new();
    let open = || Sequence::builder("s").store(host.store()).start(1).step(1).timeout("60s").build().unwrap();
    assert_distinct(take_concurrently(8, 25, || open().next().unwrap()));
}

#[test]
fn max_stride_and_offset_select_numbers() {
    let host = Host::new();
    let odd = Sequence::builder("s")
        .store(host.store())
        .start(2)
        .step(1)
        .stride(2)
        .offset(1)
        .max(9)
        .build()
        .unwrap();
    assert_eq!(Pool::builder(&odd).build().unwrap().next_many(4).unwrap(), [3, 5, 7, 9]);
    assert_fails(odd.next(), Exhausted, "max=9");

    let last = Sequence::builder("last").store(host.store()).start(i64::MAX - 2).build().unwrap();
    assert_eq!(last.next_many(2).unwrap(), [i64::MAX - 2, i64::MAX - 1]);
    assert_fails(last.next(), Exhausted, "maximum value");
}

#[test]
fn a_counter_that_goes_back_is_reported_until_it_is_raised() {
    let host = Host::new();
    let mut options = rimeid::Options::new();
    options.set("store", host.store()).unwrap();
    assert!(rimeid::binding::admin::create_sequence("s", &options).unwrap());
    let record = host.path("store/sequences/s");
    let dump = fs::read(&record).unwrap();
    let sequence = rimeid::binding::admin::exact_sequence("s", &options).unwrap();
    sequence.next_many(3).unwrap();
    fs::write(&record, dump).unwrap();
    (0..10).for_each(|_| assert_fails(sequence.next(), StoreWentBack, "had reached 4"));
    assert_eq!(rimeid::binding::admin::raise_sequence("s", 100, &options).unwrap().next, 100);
    assert_eq!(sequence.next().unwrap(), 100);
    fs::remove_file(&record).unwrap();
    assert_fails(sequence.next(), UnknownSequence, "deleted");
}

#[test]
fn names_stay_names() {
    let host = Host::new();
    let long = "订".repeat(127);
    for name in [
        "a/b",
        "..",
        "../x",
        "A",
        "a",
        "it's \"so\"",
        "a b",
        "~61",
        &format!("{long}单"),
        &format!("{long}货"),
    ] {
        assert_eq!(
            Sequence::builder(name).store(host.store()).start(1).build().unwrap().next().unwrap(),
            1,
            "{name}"
        );
    }
    assert_eq!(fs::read_dir(host.path("store")).unwrap().count(), 1);
    assert_fails(
        Sequence::builder("x".repeat(129)).store(host.store()).build(),
        InvalidOption,
        "128 characters",
    );
}

#[test]
fn order_numbers_are_padded_pinned_and_never_wrap() {
    let host = Host::new();
    let orders = |digits| {
        OrderNumbers::builder("o").store(host.store()).prefix("SO-").pattern("").digits(digits).build()
    };
    let numbers = orders(1).unwrap();
    for expected in 1..=9 {
        assert_eq!(numbers.next().unwrap(), format!("SO-{expected}"));
    }
    assert_fails(numbers.next(), Exhausted, "SO-9");
    assert_fails(orders(2), LayoutMismatch, "digits=1");
}

#[test]
fn a_pattern_has_two_spellings_and_no_gaps() {
    let host = Host::new();
    let orders = |pattern| {
        OrderNumbers::builder("o")
            .store(host.store())
            .pattern(pattern)
            .digits(5)
            .zone("asia/shanghai")
            .build()
    };
    let local = || {
        rimeid::jiff::Timestamp::now().in_tz("Asia/Shanghai").unwrap().strftime("%Y%m%d%H%M%S").to_string()
    };
    let (before, first, after) = (local(), orders("yyyyMMddHHmmss").unwrap().next().unwrap(), local());
    assert!((before..=after).contains(&first[..14].to_owned()) && first.ends_with("00001"), "{first}");
    assert!(orders("%Y%m%d%H%M%S").unwrap().next().unwrap() > first);
    assert_fails(orders("%Y%d"), InvalidOption, "not the month");
    assert_fails(orders("YYYYMMDD"), InvalidOption, "yyyy");
}

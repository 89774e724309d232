//! Properties of layouts, text forms and options, over inputs drawn from a fixed seed.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use rimeid::binding::store::StoreUrl;
use rimeid::binding::{OPTIONS, Scope};
use rimeid::{ErrorKind, Layout, ObjectId, Options, Sequences};

fn layouts() -> impl Strategy<Value = Layout> {
    let ticks = prop_oneof![Just(1), 1..=1000];
    let fields =
        (2..=48u32, 0..=20u32, 1..=24u32, any::<bool>(), ticks, 10_000_000_000..4_000_000_000_000i64);
    fields.prop_filter_map("over 64 bits", |(time, worker, sequence, worker_last, tick_ms, epoch_ms)| {
        let mut low = [format!("worker={worker}"), format!("sequence={sequence}")];
        low.rotate_left(worker_last.into());
        let text = format!("time={time},{},tick={tick_ms}ms,epoch={epoch_ms}", low.join(","));
        (time + worker + sequence <= 64).then(|| text.parse().unwrap())
    })
}

/// A layout, and a time, worker and sequence that fit it, with the first and last times often among them.
fn parts() -> impl Strategy<Value = (Layout, i64, u64, u64)> {
    layouts().prop_flat_map(|layout| {
        let (first, end) = (layout.epoch_ms(), layout.ends_at_ms());
        let times = prop_oneof![Just(first), Just(end - 1), first..end, first..end];
        (Just(layout), times, 0..1u64 << layout.worker_bits(), 0..1u64 << layout.sequence_bits())
    })
}

fn ids() -> impl Strategy<Value = u64> {
    (any::<u64>(), 0..64u32).prop_map(|(bits, shift)| bits >> shift)
}

/// Flips the case of the letters that `flips` picks.
fn recased(text: &str, flips: u64) -> String {
    let flip = |(at, c): (usize, char)| {
        if flips >> (at % 64) & 1 == 1 { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() }
    };
    text.chars().enumerate().map(flip).collect()
}

/// Checks one option's value without reaching a store.
fn check(name: &str, value: &str) -> rimeid::Result<()> {
    let mut options = Options::new();
    if OPTIONS.iter().any(|info| info.name == name && info.scopes.contains(&Scope::Snowflake)) {
        options.set(name, value)?;
        return rimeid::configure(&options);
    }
    options.set("store", "file:///unused")?;
    options.set(name, value)?;
    Sequences::new(&options).map(drop)
}

fn checkable_names() -> impl Strategy<Value = &'static str> {
    let checkable = |scope: &Scope| matches!(scope, Scope::Snowflake | Scope::Sequence);
    select(
        OPTIONS
            .iter()
            .filter(|info| info.scopes.iter().any(checkable))
            .map(|info| info.name)
            .collect::<Vec<_>>(),
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn decode_undoes_compose((layout, unix_ms, worker, sequence) in parts()) {
        let id = layout.compose(unix_ms, worker, sequence)?;
        prop_assert!((0..=layout.max_id()).contains(&id));
        let parts = layout.decode(id as u64)?;
        prop_assert_eq!((parts.worker, parts.sequence), (worker, sequence));
        prop_assert!((0..layout.tick_ms()).contains(&(unix_ms - parts.unix_ms)));
    }

    #[test]
    fn compose_undoes_decode(layout in layouts(), id in ids()) {
        match layout.decode(id) {
            Ok(parts) if id <= layout.max_id() as u64 => {
                prop_assert_eq!(layout.compose(parts.unix_ms, parts.worker, parts.sequence)? as u64, id);
            }
            Ok(parts) => prop_assert!(parts.unix_ms >= layout.ends_at_ms()),
            Err(error) => prop_assert!(id > layout.max_id() as u64 && error.kind() == ErrorKind::InvalidId),
        }
    }

    #[test]
    fn a_part_that_does_not_fit_is_refused((layout, unix_ms, worker, sequence) in parts()) {
        for (unix_ms, worker, sequence) in [
            (layout.epoch_ms() - 1, worker, sequence),
            (layout.ends_at_ms(), worker, sequence),
            (unix_ms, worker + (1 << layout.worker_bits()), sequence),
            (unix_ms, worker, sequence + (1 << layout.sequence_bits())),
        ] {
            prop_assert_eq!(layout.compose(unix_ms, worker, sequence).unwrap_err().kind(), ErrorKind::InvalidOption);
        }
    }

    #[test]
    fn a_later_tick_has_a_greater_id((layout, unix_ms, worker, sequence) in parts()) {
        if let Ok(later) = layout.compose(unix_ms + layout.tick_ms(), 0, 0) {
            prop_assert!(layout.compose(unix_ms, worker, sequence)? < later);
        }
    }

    #[test]
    fn bounds_hold_exactly_the_ids_of_their_times(
        (layout, unix_ms, worker, sequence) in parts(),
        before in -3..3i64,
        length in 0..5i64,
        unit in select(vec![1, 7, 1000]),
    ) {
        let id = layout.compose(unix_ms, worker, sequence)?;
        // No signed bound is above the largest signed number.
        prop_assume!(id < i64::MAX);
        let times = unix_ms - before * unit..unix_ms + (length - before) * unit;
        let (low, high) = layout.bounds(times.start, times.end)?;
        prop_assert_eq!((low..high).contains(&id), times.contains(&layout.decode(id as u64)?.unix_ms));
    }

    #[test]
    fn a_layout_is_read_back_however_it_is_typed(layout in layouts(), flips: u64, gap in "[ \t]{0,2}") {
        let typed = recased(&layout.to_string(), flips).replace(',', &format!("{gap},{gap}"));
        let typed = format!("{gap}{}\r\n", typed.replace('=', &format!("{gap}={gap}")));
        prop_assert_eq!(typed.parse::<Layout>()?, layout);
    }

    #[test]
    fn text_is_read_back_and_sorts_as_its_ids(one in ids(), other in ids(), flips: u64) {
        let text = rimeid::to_text(one);
        prop_assert_eq!(text.cmp(&rimeid::to_text(other)), one.cmp(&other));
        prop_assert_eq!(rimeid::from_text(&recased(&text, flips))?, one);
        prop_assert_eq!(rimeid::from_text(&text.replace('0', "o").replace('1', "L"))?, one);
    }

    #[test]
    fn text_that_is_accepted_has_lost_nothing(text in "[0-9A-HJKMNP-Z]{12,14}") {
        match rimeid::from_text(&text) {
            Ok(id) => prop_assert_eq!(rimeid::to_text(id), text),
            Err(_) => prop_assert!(text.len() != 13 || text.contains('U') || text.as_str() > "G"),
        }
    }

    #[test]
    fn a_decimal_id_is_read_as_it_is_pasted(id in ids(), quote in "[\"'`]?", gap in "[ \t\r\n]{0,2}") {
        prop_assert_eq!(rimeid::parse_id(&format!("{gap}{quote}{id}{quote}{gap}"))?, id);
        for wrong in [format!("{:E}", id as f64), format!("-{id}"), (u128::from(id) + (1 << 64)).to_string()] {
            prop_assert_eq!(rimeid::parse_id(&wrong).unwrap_err().kind(), ErrorKind::InvalidId);
        }
    }

    #[test]
    fn a_time_is_the_same_in_every_spelling(unix_ms in 10_000_000_000..200_000_000_000_000i64, hours in -12..=14i8) {
        let time = rimeid::jiff::Timestamp::from_millisecond(unix_ms)?;
        let local = time.display_with_offset(rimeid::jiff::tz::offset(hours));
        for text in [unix_ms.to_string(), time.to_string(), local.to_string()] {
            prop_assert_eq!(rimeid::parse_time(&text)?, unix_ms);
        }
    }

    #[test]
    fn an_object_id_is_read_back(text in "[0-9a-f]{24}", flips: u64) {
        prop_assert_eq!(recased(&text, flips).parse::<ObjectId>()?.to_string(), text);
    }

    #[test]
    fn an_option_has_one_name_in_every_style(index in 0..OPTIONS.len(), flips: u64, dash in "[_-]?", value: String) {
        let (name, mut options) = (OPTIONS[index].name, Options::new());
        options.set(name, "replaced")?;
        options.set_pair(&format!(" {} ={value}", recased(&name.replace('_', &dash), flips)))?;
        prop_assert_eq!(options.iter().collect::<Vec<_>>(), [(name, value.as_str())]);
    }

    #[test]
    fn a_worker_is_accepted_exactly_in_its_range(worker in -50..1100i64, zeros in 1..6usize, gap in " {0,2}") {
        prop_assert_eq!(check("worker", &format!("{gap}{worker:0zeros$}{gap}")).is_ok(), (0..1024).contains(&worker));
    }

    #[test]
    fn a_duration_is_accepted_exactly_in_its_range(
        count in ids().prop_map(|bits| bits >> 32),
        (unit, unit_ms) in select(vec![("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000)]),
        flips: u64,
    ) {
        let fits = (1000..=7 * 86_400_000).contains(&(count * unit_ms));
        prop_assert_eq!(check("lease", &recased(&format!("{count}{unit}"), flips)).is_ok(), fits);
    }

    #[test]
    fn a_bad_value_is_an_error_that_names_its_option(
        name in checkable_names(),
        value in prop_oneof![any::<String>(), "-?[0-9]{1,22}(ms|s|h|-[0-9]{1,4})?", "[a-z=,0-9:/]{0,30}"],
    ) {
        if let Err(error) = check(name, &value) {
            prop_assert_eq!(error.kind(), ErrorKind::InvalidOption);
            prop_assert!(error.message().contains(name), "{}", error);
        }
    }

    #[test]
    fn a_password_survives_escaping_and_is_never_shown(
        scheme in select(vec!["zk", "redis", "mysql", "postgres", "etcd"]),
        secret in "SECRET\\PC{0,12}SECRET",
    ) {
        let escaped: String = secret.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let url = StoreUrl::parse(&format!("{scheme}://app:{escaped}@db:1/2")).unwrap();
        prop_assert_eq!(url.password.as_ref(), Some(&secret));
        prop_assert!(!format!("{url} {url:?} {}", url.identity()).contains("SECRET"), "{} is shown", secret);

        let shown = match StoreUrl::parse(&format!("{scheme}://app:{secret}@db:1/2")) {
            Ok(url) => format!("{url} {url:?}"),
            Err(why) => why,
        };
        prop_assert!(!shown.to_uppercase().contains("SECRET"), "{}", shown);
    }
}

//! Options, a `name=value` on each line. No store that the input names is contacted.
#![no_main]

use std::sync::LazyLock;

use rimeid::binding::store::StoreUrl;
use rimeid::binding::{OPTIONS, OrderNumberBatches, Scope};
use rimeid::{ErrorKind, Options, OrderNumbers, Pool, Sequence, Sequences};

static STORE: LazyLock<String> =
    LazyLock::new(|| format!("file://{}", std::env::temp_dir().join("options").display()));
static SOURCE: LazyLock<Sequence> =
    LazyLock::new(|| Sequence::builder("ids").store(&*STORE).start(1).build().unwrap());

fn check_error_kind<T>(result: rimeid::Result<T>) -> Option<T> {
    result.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::InvalidOption, "{error}")).ok()
}

/// Returns the options that `scope` accepts, or `None` if there are none.
fn filter_by_scope(options: &Options, scope: Scope) -> Option<Options> {
    let mut scoped = Options::new();
    for (name, value) in options.iter() {
        if OPTIONS.iter().any(|info| info.name == name && info.scopes.contains(&scope)) {
            scoped.set(name, value).unwrap();
        }
    }
    (scoped != Options::new()).then_some(scoped)
}

fn check_url(text: &str) {
    let Ok(url) = StoreUrl::parse(text) else { return };
    let anonymous = StoreUrl { password: None, ..url.clone() };
    assert_eq!((url.to_string(), url.identity()), (anonymous.to_string(), anonymous.identity()));
    assert!(url.hosts.iter().all(|(host, port)| !host.is_empty() && *port > 0));
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut options = Options::new();
    for line in text.lines() {
        check_error_kind(options.set_pair(line));
    }
    options.iter().for_each(|(_, value)| check_url(value));
    filter_by_scope(&options, Scope::Snowflake).map(|scoped| check_error_kind(rimeid::configure(&scoped)));
    filter_by_scope(&options, Scope::Sequence).map(|scoped| check_error_kind(Sequences::new(&scoped)));
    filter_by_scope(&options, Scope::Pool).map(|scoped| check_error_kind(Pool::new(&*SOURCE, &scoped)));
    if let Some(mut scoped) = filter_by_scope(&options, Scope::OrderNumbers) {
        scoped.set("store", &*STORE).unwrap();
        scoped.set("timeout", "1m").unwrap();
        if let Some(orders) = check_error_kind(OrderNumbers::new("orders", &scoped)) {
            assert!((1..=64 + 2 * 64 + 18).contains(&orders.get_text_length()));
        }
    }
});

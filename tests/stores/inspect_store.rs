//! Does the read-only work of `rimeid check` on the URL in its argument, and prints one line for each finding.

use std::time::Duration;

use rimeid::binding::store::{self, Finding, Key, StoreUrl};

const TIMEOUT: Duration = Duration::from_secs(30);

fn main() {
    let url = StoreUrl::parse(&std::env::args().nth(1).expect("the argument is a store URL")).unwrap();
    for Finding { name, status, detail } in store::inspect(&url, TIMEOUT) {
        println!("{name}\t{status:?}\t{detail}");
    }
    if let Ok(mut store) = store::connect(&url, TIMEOUT) {
        // A user who lacks rights gets errors, which the findings have reported.
        _ = store.read(&Key::new("namespaces/default", "layout"));
        _ = store.list("namespaces/default/workers");
        _ = store.counter("orders");
        _ = store.list_counters();
        _ = store.peek_now_ms();
    }
    assert!(
        rustls::crypto::CryptoProvider::get_default().is_none(),
        "the process-wide provider was installed"
    );
}

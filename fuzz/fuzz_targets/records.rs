//! Stored records: as they are, and as the JSON of a record with a valid checksum.
#![no_main]

use std::fs;

use rimeid::binding::store::{CounterStore, CountersAsRecords, Key, Record, RecordStore};
use rimeid::{ErrorKind, Options, OrderNumbers, Result};

/// A store where every key has this value.
struct SingleRecordStore(Record);

impl CountersAsRecords for SingleRecordStore {}

impl RecordStore for SingleRecordStore {
    fn read(&mut self, _: &Key) -> Result<Option<Record>> {
        Ok(Some(self.0.clone()))
    }

    fn swap(&mut self, _: &Key, _: Option<&Record>, value: &str) -> Result<Option<Record>> {
        self.0.value = value.to_owned();
        Ok(Some(self.0.clone()))
    }

    fn list(&mut self, _: &str) -> Result<Vec<(String, Record)>> {
        Ok(Vec::new())
    }

    fn now_ms(&mut self) -> Result<i64> {
        Ok(0)
    }
}

/// A corrupt counter is refused and never reset; a valid one advances by the count taken.
fn check_counter(value: &str) {
    let mut store = SingleRecordStore(Record { value: value.to_owned(), revision: 0 });
    match (store.counter("ids"), store.take("ids", 10)) {
        (Ok(before), Ok(taken)) => {
            let after = store.counter("ids").unwrap();
            assert_eq!(taken.unwrap()[0].numbers, before.unwrap().next..after.unwrap().next);
        }
        (Ok(_), Err(error)) => assert_eq!(error.kind(), ErrorKind::Exhausted),
        (Err(error), taken) => assert!(error.kind() == ErrorKind::StoreUnsafe && taken.is_err()),
    }
}

/// Leases and order numbers are read only through a store's URL, so these use the file store.
fn check_in_files(value: &str) {
    let root = std::env::temp_dir().join("records");
    for (dir, name) in [("namespaces/default/workers", "7"), ("order-numbers", "orders")] {
        fs::create_dir_all(root.join(dir)).unwrap();
        fs::write(root.join(dir).join(name), value).unwrap();
    }
    let (url, mut options) = (format!("file://{}", root.display()), Options::new());
    for (name, value) in [("coordinator", &*url), ("runtime_dir", root.to_str().unwrap()), ("timeout", "1m")]
    {
        options.set(name, value).unwrap();
    }
    assert_eq!(rimeid::binding::admin::workers(&options).unwrap().len(), 1);
    let orders = OrderNumbers::builder("orders").store(&url).timeout("1m").build();
    if let Err(error) = orders.and_then(|orders| orders.next()) {
        assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let body = format!("0 {}", text.trim_end());
    let checksummed = format!("rimeid 1 {:08x} {body}", crc32fast::hash(body.as_bytes()));
    check_counter(text);
    check_counter(&checksummed);
    if text.contains("\"ceiling_ms\":") || text.contains("\"period\":") {
        check_in_files(&checksummed);
    }
});

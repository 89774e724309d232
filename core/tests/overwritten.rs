//! A host file that is overwritten under a live process counts as lost.
#![cfg(unix)]

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::time::Duration;

#[test]
fn ids_go_on_rising_whatever_the_file_is_filled_with() {
    // Between them, these leave the fence set and clear, and the times far ahead and far behind.
    for byte in [0x00, 0x01, 0x7f, 0x80, 0xff] {
        let (state, runtime) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let ids = rimeid::Snowflake::builder().worker(7).state_dir(state.path()).runtime_dir(runtime.path());
        let ids = ids.timeout("60s").build().unwrap();
        let before = ids.next().unwrap();

        let path = fs::read_dir(runtime.path()).unwrap().next().unwrap().unwrap().path();
        let file = File::options().write(true).open(path).unwrap();
        file.write_all_at(&vec![byte; file.metadata().unwrap().len() as usize], 0).unwrap();
        // The fast path trusts the position for the rest of its tick.
        std::thread::sleep(Duration::from_millis(3));

        let after = ids.next().unwrap();
        assert!(after > before, "after {byte:#x}");
        assert_eq!(ids.layout().decode(after as u64).unwrap().worker, 7);
        ids.release().unwrap();
        assert!(ids.next().unwrap() > after, "after {byte:#x}");
    }
}

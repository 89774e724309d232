//! ZooKeeper's replies, as the answer to each operation that we send.
#![no_main]

#[path = "../../core/src/store/backends/zookeeper/reply.rs"]
mod reply;

use reply::{Reply, op};

/// Returns the minimum encoded size of `reply`, to check that no length field caused a larger allocation.
fn get_min_encoded_len(reply: &Reply) -> usize {
    match reply {
        Reply::Done | Reply::Failed(_) => 0,
        Reply::Data(data, _) => data.len() + 72,
        Reply::Written(_) => 68,
        Reply::Children(names) => 4 * names.len(),
        Reply::Batch(replies) => replies.iter().map(|reply| 9 + get_min_encoded_len(reply)).sum(),
    }
}

libfuzzer_sys::fuzz_target!(|frame: &[u8]| {
    _ = reply::parse_connect_reply(frame);
    let Some(start) = frame.first_chunk() else { return };
    assert!(reply::parse_frame_length(*start).ok().is_none_or(|length| length <= reply::MAX_FRAME_BYTES));
    let xid = i32::from_be_bytes(*start);
    use op::*;
    for op in [CREATE, GET_DATA, SET_DATA, GET_CHILDREN, SYNC, MULTI, MULTI_READ, AUTH, CLOSE] {
        assert!(
            reply::parse(frame, xid, op)
                .ok()
                .is_none_or(|reply| 16 + get_min_encoded_len(&reply) <= frame.len())
        );
        assert!(reply::parse(frame, xid ^ 1, op).is_err());
    }
});

//! ZooKeeper's requests.

use super::reply::op;

/// Read, write, create, delete and administer.
const ALL_RIGHTS: i32 = 31;

/// One operation and its arguments.
#[derive(Clone)]
pub(super) struct Request {
    pub(super) op: i32,
    body: Output,
}

impl Request {
    pub(super) fn auth(user: &str, password: &str) -> Self {
        let body = Output::default().int(0).text("digest").text(&format!("{user}:{password}"));
        Self { op: op::AUTH, body }
    }

    pub(super) fn close() -> Self {
        Self { op: op::CLOSE, body: Output::default() }
    }

    /// Makes the server catch up with the leader before it answers the next request.
    pub(super) fn sync(path: &str) -> Self {
        Self { op: op::SYNC, body: Output::default().text(path) }
    }

    pub(super) fn get(path: &str) -> Self {
        Self { op: op::GET_DATA, body: Output::default().text(path).flag(false) }
    }

    pub(super) fn children(path: &str) -> Self {
        Self { op: op::GET_CHILDREN, ..Self::get(path) }
    }

    /// A persistent node. If `private`, only the identities that this session has proved may use it.
    pub(super) fn create(path: &str, value: &str, private: bool) -> Self {
        let (scheme, id) = if private { ("auth", "") } else { ("world", "anyone") };
        let node = Output::default().text(path).text(value);
        Self { op: op::CREATE, body: node.int(1).int(ALL_RIGHTS).text(scheme).text(id).int(0) }
    }

    pub(super) fn set(path: &str, value: &str, version: i32) -> Self {
        Self { op: op::SET_DATA, body: Output::default().text(path).text(value).int(version) }
    }

    /// `op::MULTI` for writes, of which all or none happen; `op::MULTI_READ` for reads.
    pub(super) fn batch(op: i32, parts: impl IntoIterator<Item = Self>) -> Self {
        let add = |body: Output, part: Self| body.int(part.op).flag(false).int(-1).raw(&part.body.0);
        Self { op, body: parts.into_iter().fold(Output::default(), add).int(-1).flag(true).int(-1) }
    }

    pub(super) fn encode(&self, xid: i32) -> Vec<u8> {
        Output::default().int(xid).int(self.op).raw(&self.body.0).frame()
    }
}

/// The first frame of a connection, which asks for a new session.
pub(super) fn encode_connect_request(timeout_ms: i32) -> Vec<u8> {
    let (protocol, last_zxid, id, password, read_only) = (0, [0; 8], [0; 8], [0; 16], false);
    let request = Output::default().int(protocol).raw(&last_zxid).int(timeout_ms);
    request.raw(&id).bytes(&password).flag(read_only).frame()
}

#[derive(Clone, Default)]
struct Output(Vec<u8>);

impl Output {
    fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn int(self, value: i32) -> Self {
        self.raw(&value.to_be_bytes())
    }

    fn flag(self, value: bool) -> Self {
        self.raw(&[value.into()])
    }

    fn bytes(self, bytes: &[u8]) -> Self {
        self.int(bytes.len() as i32).raw(bytes)
    }

    fn text(self, text: &str) -> Self {
        self.bytes(text.as_bytes())
    }

    fn frame(self) -> Vec<u8> {
        Self::default().bytes(&self.0).0
    }
}

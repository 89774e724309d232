//! ZooKeeper's replies. This file uses nothing but `std`, so that a fuzzer can include it alone.
//!
//! Numbers are big-endian; bytes and lists follow a 32-bit length, which is -1 for null.

/// The longest frame accepted: room for a batch of the longest records.
pub const MAX_FRAME_BYTES: usize = 4 << 20;

/// The operations that we send.
pub mod op {
    pub const CREATE: i32 = 1;
    pub const GET_DATA: i32 = 4;
    pub const SET_DATA: i32 = 5;
    pub const GET_CHILDREN: i32 = 8;
    pub const SYNC: i32 = 9;
    pub const MULTI: i32 = 14;
    pub const MULTI_READ: i32 = 22;
    pub const AUTH: i32 = 100;
    pub const CLOSE: i32 = -11;
}

/// The bytes are not a reply to what was asked.
#[derive(Debug, PartialEq, Eq)]
pub struct Malformed;

/// What we use of a node's metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    pub mtime_ms: i64,
    pub version: i32,
}

/// The result of one operation.
#[derive(Debug, PartialEq, Eq)]
pub enum Reply {
    /// Success, with no data that is used.
    Done,
    /// The server's error code. In a failed batch, the operations before the failed one have 0.
    Failed(i32),
    Data(Vec<u8>, Stat),
    Written(Stat),
    Children(Vec<String>),
    Batch(Vec<Reply>),
}

/// The length of the frame that follows these four bytes.
pub fn parse_frame_length(prefix: [u8; 4]) -> Result<usize, Malformed> {
    usize::try_from(i32::from_be_bytes(prefix)).ok().filter(|len| *len <= MAX_FRAME_BYTES).ok_or(Malformed)
}

/// Checks the first frame of a connection, which must grant a session.
pub fn parse_connect_reply(frame: &[u8]) -> Result<(), Malformed> {
    let mut input = Input(frame);
    let (protocol, timeout_ms, _id, _password) = (input.int()?, input.int()?, input.long()?, input.bytes()?);
    if protocol == 0 && timeout_ms > 0 { Ok(()) } else { Err(Malformed) }
}

/// Parses the frame that reply_xid the request numbered `xid`, whose operation was `op`.
pub fn parse(frame: &[u8], xid: i32, op: i32) -> Result<Reply, Malformed> {
    let mut input = Input(frame);
    let (reply_xid, _zxid, code) = (input.int()?, input.long()?, input.int()?);
    match op {
        _ if reply_xid != xid => Err(Malformed),
        _ if code != 0 => Ok(Reply::Failed(code)),
        op::MULTI | op::MULTI_READ => input.batch(),
        _ => input.result(op),
    }
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (first, rest) = self.0.split_first_chunk().ok_or(Malformed)?;
        self.0 = rest;
        Ok(*first)
    }

    fn int(&mut self) -> Result<i32, Malformed> {
        self.array().map(i32::from_be_bytes)
    }

    fn long(&mut self) -> Result<i64, Malformed> {
        self.array().map(i64::from_be_bytes)
    }

    fn length(&mut self) -> Result<usize, Malformed> {
        match self.int()? {
            -1 => Ok(0),
            length => usize::try_from(length).map_err(|_| Malformed),
        }
    }

    fn bytes(&mut self) -> Result<&'a [u8], Malformed> {
        let length = self.length()?;
        self.0.split_off(..length).ok_or(Malformed)
    }

    fn stat(&mut self) -> Result<Stat, Malformed> {
        let _czxid_mzxid_ctime = self.array::<24>()?;
        let stat = Stat { mtime_ms: self.long()?, version: self.int()? };
        let _rest = self.array::<32>()?;
        Ok(stat)
    }

    fn result(&mut self, op: i32) -> Result<Reply, Malformed> {
        match op {
            op::AUTH | op::CLOSE => Ok(Reply::Done),
            op::CREATE | op::SYNC => self.bytes().map(|_path| Reply::Done),
            op::GET_DATA => Ok(Reply::Data(self.bytes()?.to_vec(), self.stat()?)),
            op::SET_DATA => self.stat().map(Reply::Written),
            op::GET_CHILDREN => (0..self.length()?)
                .map(|_| Ok(String::from_utf8_lossy(self.bytes()?).into_owned()))
                .collect::<Result<_, _>>()
                .map(Reply::Children),
            _ => Err(Malformed),
        }
    }

    fn batch(&mut self) -> Result<Reply, Malformed> {
        let mut results = Vec::new();
        loop {
            let (op, [done], _code) = (self.int()?, self.array()?, self.int()?);
            match op {
                _ if done != 0 => return Ok(Reply::Batch(results)),
                -1 => results.push(Reply::Failed(self.int()?)),
                _ => results.push(self.result(op)?),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(xid: i32, body: &[&[u8]]) -> Vec<u8> {
        [&xid.to_be_bytes()[..], &[0; 12], &body.concat()].concat()
    }

    #[test]
    fn a_reply_that_is_cut_short_or_for_another_request_is_malformed() {
        let whole = frame(7, &[&2i32.to_be_bytes(), b"hi", &[0; 68]]);
        let stat = Stat { mtime_ms: 0, version: 0 };
        assert_eq!(parse(&whole, 7, op::GET_DATA), Ok(Reply::Data(b"hi".to_vec(), stat)));
        assert_eq!(parse(&whole, 8, op::GET_DATA), Err(Malformed));
        for end in 0..whole.len() {
            assert_eq!(parse(&whole[..end], 7, op::GET_DATA), Err(Malformed));
        }
    }

    #[test]
    fn a_claimed_length_is_not_trusted() {
        for length in [i32::MAX, -2] {
            assert_eq!(parse_frame_length(length.to_be_bytes()), Err(Malformed));
            for op in [op::GET_DATA, op::GET_CHILDREN] {
                assert_eq!(parse(&frame(1, &[&length.to_be_bytes()]), 1, op), Err(Malformed));
            }
        }
    }
}

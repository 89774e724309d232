//! One connection to one ZooKeeper server.

use std::io::Read;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use rustls::ClientConfig;

use super::reply::{self, Malformed, Reply, op};
use super::request::{Request, encode_connect_request};
use crate::error::{Error, Result, error};
use crate::store::transport::endpoint::Endpoint;
use crate::store::transport::failover::{connect_to_any, get_request_timeout};
use crate::store::transport::tcp::{Stream, resolve_addresses};
use crate::store::transport::tls;
use crate::store::url::StoreUrl;

/// No pings are sent, so this bounds a connection's idle time. No record depends on a session.
const SESSION_TIMEOUT_MS: i32 = 30_000;

/// A starting server never answers its earliest connections, so the first attempt has a short timeout.
const FIRST_ATTEMPT_TIMEOUT: Duration = Duration::from_secs(2);

/// The request ID that the protocol reserves for authentication.
const AUTH_XID: i32 = -4;

pub(super) struct Session {
    pub endpoint: Endpoint,
    /// The address that granted the session; the host name may have others.
    pub address: SocketAddr,
    stream: Stream,
    xid: i32,
}

impl Session {
    /// Starts a session with the first address of any host that grants one.
    pub fn open(url: &StoreUrl, timeout: Duration) -> Result<Self> {
        let timeout = get_request_timeout(url, timeout);
        let endpoints = Endpoint::list(url, timeout);
        // The hosts share one configuration, and an unusable file is `InvalidOption`.
        let config = endpoints.first().map(tls::build_config).transpose()?.flatten();
        connect_to_any(endpoints, move |endpoint| {
            let config = config.clone();
            connect_to_any(resolve_addresses(&endpoint)?, move |address| {
                let connect = |timeout| {
                    Self::connect(Endpoint { timeout, ..endpoint.clone() }, address, config.clone())
                };
                let (started_at, first_timeout) = (Instant::now(), FIRST_ATTEMPT_TIMEOUT.min(timeout / 2));
                let mut session = match connect(first_timeout) {
                    Err(_) if started_at.elapsed() > first_timeout / 2 => connect(timeout),
                    result => result,
                }?;
                session.endpoint.timeout = timeout;
                Ok(session)
            })
        })
    }

    fn connect(endpoint: Endpoint, address: SocketAddr, config: Option<ClientConfig>) -> Result<Self> {
        let mut stream = Stream::connect_tcp(&endpoint, &[address])?;
        config.map(|config| stream.start_tls(&endpoint, config)).transpose()?;
        let mut session = Self { endpoint, address, stream, xid: 0 };
        session.send(&encode_connect_request(SESSION_TIMEOUT_MS))?;
        reply::parse_connect_reply(&session.read_frame()?).map_err(|Malformed| session.protocol_error())?;
        Ok(session)
    }

    /// Sends `requests` in one round trip, and returns their replies in order.
    pub fn call_each(&mut self, requests: &[Request]) -> Result<Vec<Reply>> {
        let xids: Vec<i32> = requests.iter().map(|request| self.next_xid(request)).collect();
        let frames: Vec<u8> =
            requests.iter().zip(&xids).flat_map(|(request, xid)| request.encode(*xid)).collect();
        self.send(&frames)?;
        (requests.iter().zip(xids))
            .map(|(request, xid)| {
                reply::parse(&self.read_frame()?, xid, request.op).map_err(|_| self.protocol_error())
            })
            .collect()
    }

    /// Sends `requests` in one round trip, and returns the last reply.
    pub fn call(&mut self, requests: &[Request]) -> Result<Reply> {
        self.call_each(requests)?.pop().ok_or_else(|| self.protocol_error())
    }

    pub fn protocol_error(&self) -> Error {
        let remedy = "check the port, and whether it expects TLS";
        error!(StoreUnavailable, "{} did not answer as ZooKeeper does: {remedy}", self.endpoint)
    }

    fn next_xid(&mut self, request: &Request) -> i32 {
        self.xid = self.xid % i32::MAX + 1;
        if request.op == op::AUTH { AUTH_XID } else { self.xid }
    }

    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.stream.send(bytes, self.endpoint.timeout).map_err(|cause| self.endpoint.connection_error(&cause))
    }

    fn read_frame(&mut self) -> Result<Vec<u8>> {
        let mut prefix = [0; 4];
        self.stream.read_exact(&mut prefix).map_err(|cause| self.endpoint.connection_error(&cause))?;
        let mut frame =
            vec![0; reply::parse_frame_length(prefix).map_err(|Malformed| self.protocol_error())?];
        self.stream.read_exact(&mut frame).map_err(|cause| self.endpoint.connection_error(&cause))?;
        Ok(frame)
    }
}

impl Drop for Session {
    /// Closes the session, which the ensemble would otherwise keep until its timeout.
    fn drop(&mut self) {
        let request = Request::close();
        let xid = self.next_xid(&request);
        self.stream.send_before_close(&request.encode(xid));
    }
}

//! A server's release and mode, from the `srvr` command, which is always enabled and needs no login.

use std::io::{BufRead, BufReader, Read};
use std::net::SocketAddr;

use crate::error::Result;
use crate::store::audit::parse_version;
use crate::store::transport::endpoint::Endpoint;
use crate::store::transport::tcp::Stream;
use crate::store::transport::tls;

/// An ensemble of an older release can lose acknowledged writes in a leader election.
const MIN_ENSEMBLE_VERSION: [u32; 3] = [3, 9, 4];

const MAX_REPLY_BYTES: u64 = 8192;

pub(super) struct Release {
    /// `None` for a compatible server, such as ClickHouse Keeper.
    version: Option<[u32; 3]>,
    mode: String,
}

impl Release {
    pub fn read(endpoint: &Endpoint, addresses: &[SocketAddr]) -> Result<Self> {
        let mut stream = Stream::connect_tcp(endpoint, addresses)?;
        tls::build_config(endpoint)?.map(|config| stream.start_tls(endpoint, config)).transpose()?;
        stream.send(b"srvr", endpoint.timeout).map_err(|cause| endpoint.connection_error(&cause))?;
        let mut version = None;
        for line in BufReader::new(stream.take(MAX_REPLY_BYTES)).lines() {
            match line.map_err(|cause| endpoint.connection_error(&cause))?.split_once(": ") {
                Some(("Zookeeper version", text)) => version = parse_version(text),
                Some(("Mode", mode)) => return Ok(Self { version, mode: mode.to_owned() }),
                _ => {}
            }
        }
        Err(endpoint.transient_error("it did not report its release and mode to `srvr`"))
    }

    pub fn check(&self, endpoint: &Endpoint) -> Result<()> {
        if self.mode == "standalone" || self.version.is_none_or(|version| version >= MIN_ENSEMBLE_VERSION) {
            return Ok(());
        }
        Err(endpoint.durability_error(
            &format!("it is {}, in an ensemble", self.describe()),
            "upgrade every server to 3.9.4 or later",
        ))
    }

    pub fn describe(&self) -> String {
        match self.version {
            Some([major, minor, patch]) => format!("ZooKeeper {major}.{minor}.{patch} ({})", self.mode),
            None => format!("a server compatible with ZooKeeper ({})", self.mode),
        }
    }
}

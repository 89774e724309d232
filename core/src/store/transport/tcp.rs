//! A blocking TCP or Unix socket with optional TLS and a deadline for each request.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection};
#[cfg(unix)]
use socket2::{Domain, SockAddr, Type};

use super::endpoint::Endpoint;
use crate::error::{Result, error};

pub(crate) struct Stream {
    socket: Socket,
    tls: Option<ClientConnection>,
}

pub(crate) fn resolve_addresses(endpoint: &Endpoint) -> Result<Vec<SocketAddr>> {
    let addresses = (endpoint.host.as_str(), endpoint.port).to_socket_addrs();
    addresses.map(Vec::from_iter).map_err(|cause| endpoint.connection_error(&cause))
}

impl Stream {
    /// Connects to `endpoint`, without TLS.
    pub fn connect(endpoint: &Endpoint) -> Result<Self> {
        #[cfg(unix)]
        if endpoint.is_unix_socket() {
            let address = SockAddr::unix(&endpoint.host);
            let stream = address.and_then(|address| {
                let stream = socket2::Socket::new(Domain::UNIX, Type::STREAM, None)?;
                // A blocking connect waits for a full backlog for the send timeout.
                stream.set_write_timeout(Some(endpoint.timeout))?;
                stream.connect(&address).map(|()| stream)
            });
            return Self::new(endpoint, stream);
        }
        Self::connect_tcp(endpoint, &resolve_addresses(endpoint)?)
    }

    /// Connects to the first of `addresses` that accepts.
    pub fn connect_tcp(endpoint: &Endpoint, addresses: &[SocketAddr]) -> Result<Self> {
        let mut stream = Err(io::ErrorKind::AddrNotAvailable.into());
        for address in addresses {
            stream = stream.or_else(|_| TcpStream::connect_timeout(address, endpoint.timeout));
        }
        Self::new(endpoint, stream.and_then(|stream| stream.set_nodelay(true).map(|()| stream.into())))
    }

    fn new(endpoint: &Endpoint, stream: io::Result<socket2::Socket>) -> Result<Self> {
        let stream = stream.map_err(|cause| endpoint.connection_error(&cause))?;
        Ok(Self { socket: Socket { stream, deadline: Instant::now() + endpoint.timeout }, tls: None })
    }

    /// Encrypts all further traffic. The next read or write performs the handshake.
    pub fn start_tls(&mut self, Endpoint { host, .. }: &Endpoint, config: ClientConfig) -> Result<()> {
        let name = ServerName::try_from(host.clone())
            .map_err(|_| error!(InvalidOption, "host {host} is not a valid TLS server name"))?;
        let connection = ClientConnection::new(config.into(), name);
        self.tls = Some(connection.map_err(|cause| error!(Internal, "cannot set up TLS: {cause}"))?);
        Ok(())
    }

    /// Sends `request`. The write and all reads until the next request share `timeout`.
    pub fn send(&mut self, request: &[u8], timeout: Duration) -> io::Result<()> {
        self.socket.deadline = Instant::now() + timeout;
        let Some(tls) = &mut self.tls else { return self.socket.write_all(request) };
        let mut stream = rustls::Stream::new(tls, &mut self.socket);
        stream.write_all(request).and_then(|()| stream.flush())
    }

    /// Sends a final `request` if that does not block.
    pub fn send_before_close(&mut self, request: &[u8]) {
        if self.socket.stream.set_nonblocking(true).is_ok() {
            _ = self.send(request, Duration::from_secs(1));
        }
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.tls {
            Some(tls) => rustls::Stream::new(tls, &mut self.socket).read(buffer),
            None => self.socket.read(buffer),
        }
    }
}

/// A socket's own timeout restarts at each read, so it does not bound a reply that arrives bytewise.
struct Socket {
    stream: socket2::Socket,
    deadline: Instant,
}

impl Socket {
    fn get_remaining_time(&self) -> io::Result<Option<Duration>> {
        match self.deadline.saturating_duration_since(Instant::now()) {
            Duration::ZERO => Err(io::ErrorKind::TimedOut.into()),
            remaining => Ok(Some(remaining)),
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // With a socket timeout, a signal fails the read even under SA_RESTART, and the Redis parser does not retry.
        loop {
            self.stream.set_read_timeout(self.get_remaining_time()?)?;
            match self.stream.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result,
            }
        }
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(self.get_remaining_time()?)?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

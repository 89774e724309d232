//! A MySQL connection: the handshake and text queries.
//!
//! `mysql_common` encodes, parses and computes the logins. The socket is ours, because the `mysql` and
//! `mysql_async` clients install rustls's process-wide provider and always trust Mozilla's authorities.

use std::io::{self, BufReader, Read};

use mysql_common::collations::CollationId;
use mysql_common::constants::{CapabilityFlags, StatusFlags};
use mysql_common::io::ParseBuf;
use mysql_common::packets::{
    AuthPlugin, AuthSwitchRequest, CommonOkPacket, HandshakePacket, HandshakeResponse, OkPacketDeserializer,
    OkPacketKind, OldEofPacket, SslRequest,
};
use mysql_common::proto::{MyDeserialize, MySerialize};

use super::driver::{Reply, SqlError, SqlResult, SqlState, redact_user};
use crate::store::transport::endpoint::Endpoint;
use crate::store::transport::tcp::Stream;
use crate::store::transport::tls;
use crate::store::url::TlsMode;

/// More than any request or row, and less than the size at which the protocol splits a packet.
const MAX_PACKET_BYTES: u32 = 1 << 20;

const CAPABILITIES: CapabilityFlags = CapabilityFlags::CLIENT_PROTOCOL_41
    .union(CapabilityFlags::CLIENT_LONG_PASSWORD)
    .union(CapabilityFlags::CLIENT_LONG_FLAG)
    .union(CapabilityFlags::CLIENT_CONNECT_WITH_DB)
    .union(CapabilityFlags::CLIENT_SECURE_CONNECTION)
    .union(CapabilityFlags::CLIENT_PLUGIN_AUTH)
    .union(CapabilityFlags::CLIENT_TRANSACTIONS)
    .union(CapabilityFlags::CLIENT_MULTI_STATEMENTS)
    .union(CapabilityFlags::CLIENT_MULTI_RESULTS);

const COM_QUIT: u8 = 0x01;
const COM_QUERY: u8 = 0x03;

pub(super) struct Session {
    pub endpoint: Endpoint,
    pub is_encrypted: bool,
    stream: BufReader<Stream>,
    sequence_id: u8,
}

impl Session {
    pub fn open(endpoint: Endpoint) -> SqlResult<Self> {
        let (url, password) = (endpoint.url.clone(), endpoint.url.read_password()?);
        let tls_config = tls::build_config(&endpoint)?;
        let stream = BufReader::new(Stream::connect(&endpoint)?);
        let mut session = Self { endpoint, is_encrypted: false, stream, sequence_id: 0 };

        let packet = session.read_packet()?;
        let handshake: HandshakePacket = session.parse_packet(&packet, ())?;
        if handshake.protocol_version() != 10
            || !handshake.capabilities().contains(CapabilityFlags::CLIENT_PROTOCOL_41)
        {
            return Err(session.protocol_error());
        }
        let mut capabilities = CAPABILITIES & handshake.capabilities();
        match tls_config {
            Some(config) if handshake.capabilities().contains(CapabilityFlags::CLIENT_SSL) => {
                capabilities |= CapabilityFlags::CLIENT_SSL;
                let collation = CollationId::UTF8MB4_GENERAL_CI as u8;
                session.write_packet(&serialize(&SslRequest::new(
                    capabilities,
                    MAX_PACKET_BYTES,
                    collation,
                )))?;
                // Plain text that is already buffered must not be read as if it were encrypted.
                if !session.stream.buffer().is_empty() {
                    return Err(session.protocol_error());
                }
                session.stream.get_mut().start_tls(&session.endpoint, config)?;
                session.is_encrypted = true;
            }
            Some(_) if url.tls != TlsMode::Prefer => {
                return Err(session.endpoint.tls_unsupported_error().into());
            }
            _ => {}
        }

        let plugin = match handshake.auth_plugin() {
            Some(AuthPlugin::CachingSha2Password) => AuthPlugin::CachingSha2Password,
            _ => AuthPlugin::MysqlNativePassword,
        };
        let mut nonce = handshake.nonce();
        nonce.resize(20, 0);
        let scramble = plugin.gen_data(password.as_deref(), &nonce).map(|data| data.to_vec());
        session.write_packet(&serialize(&HandshakeResponse::new(
            scramble,
            handshake.server_version_parsed().unwrap_or_default(),
            url.user.as_deref().map(str::as_bytes),
            url.path.strip_prefix('/').map(str::as_bytes),
            Some(plugin.clone()),
            capabilities,
            None,
            MAX_PACKET_BYTES,
        )))?;
        session.finish_login(plugin, nonce, password.as_deref())?;
        Ok(session)
    }

    fn finish_login(
        &mut self,
        mut plugin: AuthPlugin<'static>,
        mut nonce: Vec<u8>,
        password: Option<&str>,
    ) -> SqlResult<()> {
        let is_private = self.is_encrypted || self.endpoint.is_unix_socket();
        let is_verified =
            self.is_encrypted && self.endpoint.url.tls >= TlsMode::VerifyCa || self.endpoint.is_unix_socket();
        let allows_key_request = self.endpoint.url.param("allow_public_key_retrieval") != Some("false");
        let clear_password = [password.unwrap_or_default().as_bytes(), &[0]].concat();
        // The longest login is a plugin switch, a request for the password, a public key and the result.
        for _ in 0..4 {
            let packet = self.read_packet()?;
            let response = match (&packet[..], &plugin) {
                ([0x00, ..], _) => return Ok(()),
                ([0xfe, ..], _) => {
                    let request: AuthSwitchRequest = self.parse_packet(&packet, ())?;
                    (plugin, nonce) = (request.auth_plugin().into_owned(), request.plugin_data().to_vec());
                    match &plugin {
                        AuthPlugin::MysqlClearPassword if is_verified => clear_password.clone(),
                        AuthPlugin::MysqlClearPassword => {
                            return Err(self.endpoint.permanent_error("it asks for a clear-text password, which needs verified TLS (ca= or tls=true)").into());
                        }
                        AuthPlugin::MysqlNativePassword
                        | AuthPlugin::CachingSha2Password
                        | AuthPlugin::Ed25519 => {
                            if plugin == AuthPlugin::Ed25519 {
                                // The parser drops a trailing zero, which here is part of the nonce.
                                nonce.resize(32, 0);
                            }
                            plugin.gen_data(password, &nonce).map(|data| data.to_vec()).unwrap_or_default()
                        }
                        other => {
                            let cause = format!(
                                "its login plugin {} is not supported",
                                String::from_utf8_lossy(other.as_bytes())
                            );
                            return Err(self.endpoint.permanent_error(cause).into());
                        }
                    }
                }
                ([0x01, 0x03], AuthPlugin::CachingSha2Password) => continue,
                ([0x01, 0x04], AuthPlugin::CachingSha2Password) if is_private => clear_password.clone(),
                ([0x01, 0x04], AuthPlugin::CachingSha2Password) if allows_key_request => vec![0x02],
                ([0x01, 0x04], AuthPlugin::CachingSha2Password) => {
                    return Err(self
                        .endpoint
                        .permanent_error("without TLS its login needs allowPublicKeyRetrieval=true")
                        .into());
                }
                ([0x01, key @ ..], AuthPlugin::CachingSha2Password)
                    if allows_key_request && key.starts_with(b"-----BEGIN") =>
                {
                    let masked: Vec<u8> =
                        clear_password.iter().zip(nonce.iter().cycle()).map(|(a, b)| a ^ b).collect();
                    mysql_common::crypto::encrypt(&masked, key)
                }
                _ => break,
            };
            self.write_packet(&response)?;
        }
        Err(self.protocol_error())
    }

    /// Executes one or more statements, and returns a reply for each. The first error ends them.
    pub fn query(&mut self, sql: &str) -> SqlResult<Vec<Reply>> {
        self.sequence_id = 0;
        self.write_packet(&[&[COM_QUERY], sql.as_bytes()].concat())?;
        let mut replies = Vec::new();
        loop {
            let packet = self.read_packet()?;
            let (reply, has_more) = match packet.first() {
                Some(0x00) => self.parse_result_end::<CommonOkPacket>(&packet)?,
                _ => self.read_rows()?,
            };
            replies.push(reply);
            if !has_more {
                return Ok(replies);
            }
        }
    }

    fn read_rows(&mut self) -> SqlResult<(Reply, bool)> {
        let is_eof = |packet: &[u8]| packet.first() == Some(&0xfe) && packet.len() < 9;
        // Skips the column definitions.
        while !is_eof(&self.read_packet()?) {}
        let mut rows = Vec::new();
        loop {
            let packet = self.read_packet()?;
            if is_eof(&packet) {
                let (reply, has_more) = self.parse_result_end::<OldEofPacket>(&packet)?;
                return Ok((Reply { rows, ..reply }, has_more));
            }
            let (mut buffer, mut row) = (ParseBuf(&packet), Vec::new());
            while !buffer.is_empty() {
                let value = buffer.checked_eat_lenenc_str().ok_or_else(|| self.protocol_error())?;
                row.push(String::from_utf8_lossy(value).into_owned());
            }
            rows.push(row);
        }
    }

    /// Returns the reply in a result's last packet, and whether another result follows.
    fn parse_result_end<K: OkPacketKind>(&self, packet: &[u8]) -> SqlResult<(Reply, bool)> {
        let ok = self.parse_packet::<OkPacketDeserializer<K>>(packet, CAPABILITIES)?.into_inner();
        let reply = Reply { rows: Vec::new(), row_count: ok.affected_rows(), new_value: ok.last_insert_id() };
        Ok((reply, ok.status_flags().contains(StatusFlags::SERVER_MORE_RESULTS_EXISTS)))
    }

    fn parse_packet<'a, T: MyDeserialize<'a>>(&self, packet: &'a [u8], context: T::Ctx) -> SqlResult<T> {
        ParseBuf(packet).parse(context).map_err(|_| self.protocol_error())
    }

    fn write_packet(&mut self, payload: &[u8]) -> SqlResult<()> {
        let header = (payload.len() as u32 | u32::from(self.sequence_id) << 24).to_le_bytes();
        self.sequence_id = self.sequence_id.wrapping_add(1);
        let sent = self.stream.get_mut().send(&[&header, payload].concat(), self.endpoint.timeout);
        sent.map_err(|cause| self.io_error(&cause))
    }

    /// Reads one packet. An error packet is returned as an error.
    fn read_packet(&mut self) -> SqlResult<Vec<u8>> {
        let mut header = [0; 4];
        self.stream.read_exact(&mut header).map_err(|cause| self.io_error(&cause))?;
        let length = u32::from_le_bytes(header) & 0xff_ffff;
        if length > MAX_PACKET_BYTES {
            return Err(self.protocol_error());
        }
        let mut packet = vec![0; length as usize];
        self.stream.read_exact(&mut packet).map_err(|cause| self.io_error(&cause))?;
        match &packet[..] {
            // An error may be unsolicited, and so have any sequence ID.
            [0xff, low, high, rest @ ..] => Err(self.convert_error(u16::from_le_bytes([*low, *high]), rest)),
            _ if header[3] != self.sequence_id => Err(self.protocol_error()),
            _ => {
                self.sequence_id = self.sequence_id.wrapping_add(1);
                Ok(packet)
            }
        }
    }

    fn io_error(&self, cause: &io::Error) -> SqlError {
        self.endpoint.connection_error(cause).into()
    }

    fn protocol_error(&self) -> SqlError {
        self.endpoint.transient_error("it did not answer as MySQL does").into()
    }

    fn convert_error(&self, code: u16, body: &[u8]) -> SqlError {
        // An error before the login has no SQLSTATE.
        let (state_class, message) = match body {
            [b'#', first, second, _, _, _, message @ ..] => (&[*first, *second], message),
            message => (b"HY", message),
        };
        let message = redact_user(&String::from_utf8_lossy(message), &self.endpoint.url);
        let state = match code {
            1146 => Some(SqlState::MissingTable),
            1062 => Some(SqlState::Duplicate),
            167 | 1264 | 1467 | 1690 => Some(SqlState::OutOfRange),
            1020 | 1213 => Some(SqlState::Conflict),
            1044 | 1142 | 1143 | 1227 => Some(SqlState::AccessDenied),
            1064 | 1235 | 1305 => Some(SqlState::Unsupported),
            _ => None,
        };
        let error = match (code, state_class) {
            (1045 | 1698, _) => self.endpoint.password_error(),
            // These two limits on connections share a class with syntax errors and missing rights.
            (1203 | 1226, _) => self.endpoint.transient_error(message),
            (1267 | 1366 | 3159 | 3988, _) | (_, b"22" | b"42") => self.endpoint.permanent_error(message),
            _ => self.endpoint.transient_error(message),
        };
        SqlError { state, error }
    }
}

impl Drop for Session {
    /// The server logs a connection that ends without `COM_QUIT` as aborted.
    fn drop(&mut self) {
        self.stream.get_mut().send_before_close(&[1, 0, 0, 0, COM_QUIT]);
    }
}

fn serialize(packet: &impl MySerialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.serialize(&mut bytes);
    bytes
}

//! One connection to one Redis server or Sentinel.
//!
//! The `redis` crate encodes and parses. The socket is ours, since the crate's own TLS set-up needs
//! the process-wide provider and takes a global lock, which a fork could inherit held.

use std::io::Read;

use redis::{Cmd, FromRedisValue, Parser, Value, cmd};

use crate::error::{Result, error};
use crate::store::transport::endpoint::Endpoint;
use crate::store::transport::tcp::Stream;
use crate::store::transport::tls;

/// More than the list of every worker of any layout.
const MAX_REPLY_BYTES: u64 = 256 << 20;

/// The prefix of every key. The braces put all keys in one cluster slot.
pub(super) const PREFIX: &str = "rimeid:{ids}:";

pub(super) struct Node {
    pub endpoint: Endpoint,
    stream: Stream,
    parser: Parser,
}

impl Node {
    pub(super) fn open(endpoint: Endpoint, user: Option<&str>, password: Option<&str>) -> Result<Self> {
        let config = tls::build_config(&endpoint)?;
        let mut stream = Stream::connect(&endpoint)?;
        config.map(|config| stream.start_tls(&endpoint, config)).transpose()?;
        let mut node = Self { endpoint, stream, parser: Parser::new() };
        node.log_in(user, password)?;
        Ok(node)
    }

    /// Opens a server that holds data, with the URL's credentials and database.
    pub(super) fn open_data(endpoint: Endpoint) -> Result<Self> {
        let url = endpoint.url.clone();
        let mut node = Self::open(endpoint, url.user.as_deref(), url.read_password()?.as_deref())?;
        if let Some(database) = url.path.strip_prefix('/') {
            match node.send(cmd("SELECT").arg(database))? {
                Value::ServerError(error) if error.code() == "ERR" => {
                    return Err(node.endpoint.permanent_error(error));
                }
                reply => node.convert::<()>(reply)?,
            }
        }
        Ok(node)
    }

    pub(super) fn log_in(&mut self, user: Option<&str>, password: Option<&str>) -> Result<()> {
        if user.is_none() && password.is_none() {
            return Ok(());
        }
        // The server's message is omitted, because it may quote the command.
        match self.send(cmd("AUTH").arg(user).arg(password.unwrap_or_default()))? {
            Value::ServerError(error)
                if error.details().is_some_and(|details| details.starts_with("max number")) =>
            {
                Err(self.endpoint.transient_error("it has too many clients"))
            }
            Value::ServerError(_) => Err(self.endpoint.password_error()),
            _ => Ok(()),
        }
    }

    /// Sends commands in one round trip. A reply may be the server's error.
    pub(super) fn send_all<const N: usize>(&mut self, commands: [&Cmd; N]) -> Result<[Value; N]> {
        let bytes = commands.map(Cmd::get_packed_command).concat();
        self.stream
            .send(&bytes, self.endpoint.timeout)
            .map_err(|cause| self.endpoint.connection_error(&cause))?;
        let mut replies = [const { Value::Nil }; N];
        for reply in &mut replies {
            let parsed = self.parser.parse_value(Read::take(&mut self.stream, MAX_REPLY_BYTES));
            *reply = parsed.map_err(|cause| self.endpoint.connection_error(&cause))?;
        }
        Ok(replies)
    }

    pub(super) fn send(&mut self, command: &Cmd) -> Result<Value> {
        self.send_all([command]).map(|[reply]| reply)
    }

    pub(super) fn call<T: FromRedisValue>(&mut self, command: &Cmd) -> Result<T> {
        let reply = self.send(command)?;
        self.convert(reply)
    }

    pub(super) fn convert<T: FromRedisValue>(&self, reply: Value) -> Result<T> {
        let Value::ServerError(error) = reply else {
            return T::from_redis_value(reply).map_err(|cause| self.endpoint.transient_error(cause));
        };
        let message = format!("{} {}", error.code(), error.details().unwrap_or_default());
        Err(match error.code() {
            "NOAUTH" => self.endpoint.password_error(),
            "READONLY" => self.endpoint.read_only_error(),
            // Newer servers put the user's name before these words.
            "NOPERM" => self
                .endpoint
                .permanent_error(message.find("no permission").map_or("NOPERM", |at| &message[at..])),
            "DENIED" => self.endpoint.permanent_error(message),
            "ERR" if message.contains("unknown command") => self.endpoint.permanent_error(message),
            "WRONGTYPE" => error!(
                StoreUnsafe,
                "a key that starts with {} in {} is not a hash: restore it", PREFIX, self.endpoint.url
            ),
            _ => self.endpoint.transient_error(message),
        })
    }
}

/// Returns whether `reply` says that the server lacks the command.
pub(super) fn is_unknown_command(reply: &Value) -> bool {
    matches!(reply, Value::ServerError(error) if error.details().is_some_and(|details| details.starts_with("unknown command")))
}

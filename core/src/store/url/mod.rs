//! Store URLs: `scheme://user:password@host:port,host:port/path?key=value`.
//!
//! General URL parsers refuse host lists and unescaped passwords, both of which are common. In a
//! malformed URL any part may be a piece of the password, so errors describe a part and do not quote it.

mod address;
mod keys;
mod libpq;
mod model;
mod parse;
mod query;
#[cfg(test)]
mod tests;
mod tls_keys;

pub use model::{MAX_TICKET_SERVERS, Scheme, StoreUrl, TlsMode};
pub(super) use model::{format_address, read_file};

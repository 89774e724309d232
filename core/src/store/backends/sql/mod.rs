//! MySQL, MariaDB and PostgreSQL.

mod driver;
#[cfg(feature = "mysql")]
pub(super) mod mysql;
#[cfg(feature = "mysql")]
mod mysql_protocol;
#[cfg(feature = "postgres")]
pub(super) mod postgres;
#[cfg(feature = "postgres")]
mod postgres_session;
pub(super) mod store;
#[cfg(feature = "mysql")]
pub(super) mod tickets;

//! Combines the TLS keys of all clients into one [`TlsMode`]. Where keys disagree, the stronger wins.

use super::keys::normalize_key;
use super::model::{StoreUrl, TlsMode};

const INVALID_MODE: &str =
    "tls= is true or false, and sslmode= is disable, prefer, require, no-verify, verify-ca or verify-full";

#[derive(Default)]
pub(super) struct TlsKeys {
    pub is_required: bool,
    /// `Disable` or `Prefer`, if a key allows plain text.
    pub optional_mode: Option<TlsMode>,
    verifies_chain: Option<bool>,
    verifies_host: Option<bool>,
}

pub(super) fn parse_bool(key: &str, value: &str) -> Result<bool, String> {
    match normalize_key(value).as_str() {
        "true" | "1" | "yes" | "on" | "required" | "optional" | "certrequired" | "strict" | "full" | "ca" => {
            Ok(true)
        }
        "false" | "0" | "no" | "off" | "none" | "certnone" | "acceptinvalidcerts" => Ok(false),
        _ => Err(format!("{key}= is true or false")),
    }
}

impl TlsKeys {
    /// Applies a canonical `key`. Returns `false` if it is not one of the TLS mode's keys.
    pub fn apply(&mut self, key: &str, value: &str) -> Result<bool, String> {
        // pgjdbc's `sslfactory` is a `skip_verify` whose value is a class name.
        let is_true = || if value.ends_with("Factory") { Ok(true) } else { parse_bool(key, value) };
        match key {
            "tls" => self.apply_mode(value)?,
            "require_ssl" => self.is_required |= is_true()?,
            "ssl_disabled" if is_true()? => self.apply_mode("disable")?,
            "ssl_disabled" => {}
            "verify" | "skip_verify" => {
                self.verifies_chain = self.verifies_chain.max(Some(is_true()? == (key == "verify")))
            }
            "verify_host" | "skip_verify_host" => {
                self.verifies_host = self.verifies_host.max(Some(is_true()? == (key == "verify_host")));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn apply_mode(&mut self, value: &str) -> Result<(), &'static str> {
        // Node's drivers take a JSON object.
        let (verifies_chain, verifies_host) = match normalize_key(value).replace([' ', '"'], "").as_str() {
            "true" | "1" | "yes" | "on" | "require" | "required" => (None, None),
            "noverify" | "skipverify" | "trust" | "{rejectunauthorized:false}" => (Some(false), None),
            "verifyca" => (Some(true), Some(false)),
            "verifyfull" | "verifyidentity" | "{rejectunauthorized:true}" => (Some(true), Some(true)),
            optional => {
                self.optional_mode = self.optional_mode.max(Some(match optional {
                    "false" | "0" | "no" | "off" | "disable" | "disabled" => TlsMode::Disable,
                    "allow" | "prefer" | "preferred" => TlsMode::Prefer,
                    _ => return Err(INVALID_MODE),
                }));
                return Ok(());
            }
        };
        self.is_required = true;
        self.verifies_chain = self.verifies_chain.max(verifies_chain);
        self.verifies_host = self.verifies_host.max(verifies_host);
        Ok(())
    }

    /// `has_files` is whether the URL itself has `ca=` or `cert=`, which imply TLS.
    pub fn resolve_mode(&self, url: &StoreUrl, has_files: bool) -> TlsMode {
        let verifies = self.verifies_chain == Some(true) || self.verifies_host == Some(true);
        let is_implied = (has_files || verifies) && self.optional_mode.is_none();
        if !self.is_required && !is_implied {
            return if url.scheme.is_sql() {
                self.optional_mode.unwrap_or(TlsMode::Prefer)
            } else {
                TlsMode::Disable
            };
        }
        match (self.verifies_chain, self.verifies_host) {
            (Some(false), None | Some(false)) => TlsMode::NoVerify,
            // A public authority signs for any host, so only a `ca=` can stand in for the host name.
            (_, Some(false)) if url.param("ca").is_some() => TlsMode::VerifyCa,
            _ => TlsMode::VerifyFull,
        }
    }
}

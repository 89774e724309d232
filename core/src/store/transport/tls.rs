//! The TLS configuration of every store.

use std::net::IpAddr;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::endpoint::Endpoint;
use crate::error::{Result, error, quoted};
use crate::store::url::{StoreUrl, TlsMode, read_file};

/// The contents of a URL's `ca=`, `cert=` and `key=`.
pub(crate) struct TlsFiles {
    /// The authorities in `ca=`, or else the system's; `None` if the certificate is not verified.
    pub roots: Option<Vec<CertificateDer<'static>>>,
    /// The client's certificate chain, and its key as PEM.
    pub identity: Option<(Vec<CertificateDer<'static>>, Vec<u8>)>,
}

impl TlsFiles {
    /// Reads the files at each call, so that a new connection sees a rotated certificate.
    pub fn load(url: &StoreUrl) -> Result<Self> {
        let roots = match (url.tls, url.param("ca")) {
            (TlsMode::NoVerify, _) | (TlsMode::Prefer, None) => None,
            (_, Some(path)) => Some(read_certificates("ca", path)?),
            (_, None) => Some(rustls_native_certs::load_native_certs().certs),
        };
        let identity = match url.param("cert").zip(url.param("key")) {
            Some((cert, key)) => Some((read_certificates("cert", cert)?, read_file("key", key)?)),
            None => None,
        };
        Ok(Self { roots, identity })
    }

    /// The certificate may name one of `alternative_names` instead of the connection's own host.
    pub fn build_config(
        &self,
        url: &StoreUrl,
        alternative_names: Vec<ServerName<'static>>,
    ) -> Result<ClientConfig> {
        let roots = self.roots.as_ref().map(|certificates| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates.iter().cloned());
            roots
        });
        if roots.as_ref().is_some_and(RootCertStore::is_empty) {
            let remedy = "name a PEM file with ca=, or encrypt without verification with sslmode=no-verify";
            return Err(error!(
                InvalidOption,
                "there is no certificate authority to verify {url} with: {remedy}"
            ));
        }
        let provider = build_provider();
        let verifier = Verifier {
            checks_every_signature: roots.is_some() || url.param("channel_binding") == Some("require"),
            roots,
            alternative_names: (url.tls == TlsMode::VerifyFull).then_some(alternative_names),
            algorithms: provider.signature_verification_algorithms,
        };
        let tls13_only = [&rustls::version::TLS13];
        let versions =
            if url.param("min_tls_version") == Some("1.3") { &tls13_only } else { rustls::DEFAULT_VERSIONS };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(versions)
            .map_err(|cause| error!(Internal, "cannot set up TLS: {cause}"))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some((chain, key)) = &self.identity else { return Ok(builder.with_no_client_auth()) };
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| {
            error!(InvalidOption, "the store URL's key= must name an unencrypted private key in PEM form")
        })?;
        builder.with_client_auth_cert(chain.clone(), key).map_err(|cause| {
            error!(InvalidOption, "the store URL's key= cannot be used with its cert=: {cause}")
        })
    }
}

/// Returns the configuration for `endpoint`, or `None` if its connection is not encrypted.
pub(crate) fn build_config(endpoint: &Endpoint) -> Result<Option<ClientConfig>> {
    let url = &endpoint.url;
    // As in libpq, TLS keys do not apply to a SQL server's Unix socket.
    if url.tls == TlsMode::Disable || url.scheme.is_sql() && endpoint.is_unix_socket() {
        return Ok(None);
    }
    // By default a Redis cluster or Sentinel redirects to an IP address, which certificates rarely name.
    let accepts_url_hosts = endpoint.is_redirected && endpoint.host.parse::<IpAddr>().is_ok();
    let names =
        url.hosts.iter().filter(|_| accepts_url_hosts).filter_map(|(host, _)| host.clone().try_into().ok());
    TlsFiles::load(url)?.build_config(url, names.collect()).map(Some)
}

/// The process-wide default provider belongs to the host program, so it is never read or installed.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but is small and quick to build")]
pub(crate) fn build_provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn read_certificates(key: &str, path: &str) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_slice_iter(&read_file(key, path)?).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(error!(
            InvalidOption,
            "the store URL's {key}={} holds no certificate in PEM form",
            quoted(path)
        )),
    }
}

/// Runs those of rustls's checks that the TLS mode asks for.
#[derive(Debug)]
struct Verifier {
    /// `None` accepts any issuer.
    roots: Option<RootCertStore>,
    /// `None` accepts any host name.
    alternative_names: Option<Vec<ServerName<'static>>>,
    /// If `false`, a certificate that rustls cannot parse, such as X.509 v1, is accepted too.
    checks_every_signature: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn skip_signature(
        &self,
        certificate: &CertificateDer,
    ) -> Option<Result<HandshakeSignatureValid, rustls::Error>> {
        let is_skipped = !self.checks_every_signature && ParsedCertificate::try_from(certificate).is_err();
        is_skipped.then(|| Ok(HandshakeSignatureValid::assertion()))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        server_name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let certificate = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(
                &certificate,
                roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
            if let Some(names) = &self.alternative_names
                && !names.iter().any(|name| verify_server_name(&certificate, name).is_ok())
            {
                verify_server_name(&certificate, server_name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.skip_signature(certificate)
            .unwrap_or_else(|| verify_tls12_signature(message, certificate, signature, &self.algorithms))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.skip_signature(certificate)
            .unwrap_or_else(|| verify_tls13_signature(message, certificate, signature, &self.algorithms))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

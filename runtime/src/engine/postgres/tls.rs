//! libpq's `sslmode`s, each of which checks a different amount of the server's certificate.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use planc_compiler::ir::{SslMode, Tls};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use crate::engine::Fault;

pub fn configure(tls: &Tls) -> Result<ClientConfig, Fault> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let trusted = match (tls.mode, &tls.root_certificate) {
        // Given an authority, `require` checks as `verify-ca` does.
        (SslMode::Require | SslMode::VerifyCa | SslMode::VerifyFull, Some(file)) => Some(certificates(file)?),
        (SslMode::VerifyCa | SslMode::VerifyFull, None) => {
            Some(rustls_native_certs::load_native_certs().certs)
        }
        _ => None,
    };
    let verifier = Verifier {
        trusted,
        checks_name: tls.mode == SslMode::VerifyFull,
        algorithms: provider.signature_verification_algorithms,
    };
    let broken = |error: Error| Fault::Broken(error.to_string());
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(broken)?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    match (&tls.certificate, &tls.key) {
        (Some(certificate), Some(key)) => {
            let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
            builder.with_client_auth_cert(certificates(certificate)?, key).map_err(broken)
        }
        (None, None) => Ok(builder.with_no_client_auth()),
        _ => Err(Fault::Broken("`sslcert` and `sslkey` must be given together".into())),
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, Fault> {
    CertificateDer::pem_file_iter(file).and_then(Iterator::collect).map_err(|error| unreadable(file, error))
}

fn unreadable(file: &Path, error: impl Display) -> Fault {
    Fault::Broken(format!("cannot read `{}`: {error}", file.display()))
}

#[derive(Debug)]
struct Verifier {
    /// `None` accepts any certificate.
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(trusted) = &self.trusted {
            let parsed = ParsedCertificate::try_from(own)?;
            // A self-signed certificate may be its own authority, which webpki does not allow.
            if !trusted.contains(own) {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(trusted.iter().cloned());
                rustls::client::verify_server_cert_signed_by_trust_anchor(
                    &parsed,
                    &roots,
                    intermediates,
                    now,
                    self.algorithms.all,
                )?;
            }
            if self.checks_name {
                rustls::client::verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.if_checking(|| verify_tls12_signature(message, own, signed, &self.algorithms))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.if_checking(|| verify_tls13_signature(message, own, signed, &self.algorithms))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl Verifier {
    /// A signature by a certificate that nobody vouches for proves nothing, and webpki cannot
    /// read the version 1 certificates that libpq accepts.
    fn if_checking(
        &self,
        check: impl FnOnce() -> Result<HandshakeSignatureValid, Error>,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.trusted.is_some() { check() } else { Ok(HandshakeSignatureValid::assertion()) }
    }
}

//! Puts the rules of [`Trust`] in the place of those of rustls.

use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::certificates::{Certificate, Checked};
use super::trust::Trust;

#[derive(Debug)]
pub(super) struct Verifier {
    /// With none, it encrypts without asking who is at the other end.
    pub trust: Option<Trust>,
    pub checks_host: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn check(&self, server: &CertificateDer, sent: &[CertificateDer], host: &ServerName, now: UnixTime) -> Checked {
        let Some(trust) = &self.trust else { return Ok(()) };
        let server = Certificate::parse(server)?;
        let sent: Vec<_> = sent.iter().filter_map(|other| Certificate::parse(other).ok()).collect();
        let chain = trust.chain(&server, &sent, Duration::from_secs(now.as_secs()))?;
        if chain[1..].iter().any(|authority| authority.constrains_names()) {
            self.check_name_constraints(&chain, host, now)?;
        }
        if self.checks_host { server.check_host(&host.to_str()) } else { Ok(()) }
    }

    /// These are left to rustls, whose stricter rules such a chain must then meet too.
    fn check_name_constraints(&self, chain: &[&Certificate], host: &ServerName, now: UnixTime) -> Checked {
        let chain: Vec<_> = chain.iter().map(|certificate| certificate.der.clone()).collect();
        let [server, between @ .., root] = &chain[..] else { return Ok(()) };
        let (server, mut roots) = (ParsedCertificate::try_from(server)?, RootCertStore::empty());
        roots.add(root.clone())?;
        rustls::client::verify_server_cert_signed_by_trust_anchor(&server, &roots, between, now, self.algorithms.all)?;
        if self.checks_host {
            rustls::client::verify_server_name(&server, host)?;
        }
        Ok(())
    }
}

type Verdict<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer,
        sent: &[CertificateDer],
        host: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        self.check(server, sent, host, now).map_err(|reason| rustls::Error::General(reason.to_string()))?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        let by = Certificate::parse(by).map_err(|_| CertificateError::BadEncoding)?;
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = schemes.flat_map(|(_, algorithms)| *algorithms);
        if !algorithms.any(|algorithm| by.has_signed(*algorithm, message, signed.signature())) {
            return Err(CertificateError::BadSignature.into());
        }
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        let key = Certificate::parse(by).and_then(|by| by.public_key()).map_err(|_| CertificateError::BadEncoding)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

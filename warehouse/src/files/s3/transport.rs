//! `object_store`'s requests, sent by the thread that makes them. So no runtime is left running for a `fork` to break.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http_body_util::BodyExt;
use object_store::ClientOptions;
use object_store::aws::AwsCredentialProvider;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use txnstore_core::{Error, Result, interrupt};
use ureq::Agent;
use ureq::http::{Method, Request, Response, request};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use super::answers::Expected;
use super::clock::ServerClock;

/// Below the time at which S3 closes an idle connection.
const IDLE_AGE: Duration = Duration::from_secs(4);

/// Where these differ from how txnstore speaks to its own servers.
#[derive(Default)]
pub(super) struct Network {
    pub timeout: Option<Duration>,
    pub connect_timeout: Option<Duration>,
    pub read_timeout: Option<Duration>,
    pub ca_bundle: Option<PathBuf>,
}

/// Its clones share their connections.
#[derive(Clone, Debug)]
pub(super) struct Transport {
    agent: Agent,
    /// None for the requests that fetch credentials.
    clock: Option<Arc<ServerClock>>,
}

impl Transport {
    pub fn new(network: &Network) -> Result<Self> {
        let mut config = txnstore_client::agent_config().max_idle_age(IDLE_AGE).timeout_global(network.timeout);
        if network.connect_timeout.is_some() {
            config = config.timeout_connect(network.connect_timeout);
        }
        // The default limit on silence must not cut a longer `timeout` short.
        if let Some(silence) = network.read_timeout.or(network.timeout) {
            config = config.timeout_per_read(Some(silence)).timeout_per_write(Some(silence));
        }
        if let Some(path) = &network.ca_bundle {
            let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(txnstore_client::cryptography());
            config = config.tls_config(tls.root_certs(authorities(path)?).build());
        }
        Ok(Self { agent: config.build().new_agent(), clock: None })
    }

    /// One that signs by the server's clock if ours is wrong.
    pub fn signing_with(self, credentials: AwsCredentialProvider) -> Self {
        Self { clock: Some(Arc::new(ServerClock::new(credentials))), ..self }
    }

    fn send(&self, head: request::Parts, body: &[u8]) -> Result<Response<Vec<u8>>, HttpError> {
        // Each of our requests is safe to repeat, and this kind always is.
        let failed = |cause| HttpError::new(HttpErrorKind::Request, cause);
        let response = match head.method {
            Method::PUT | Method::POST => self.agent.run(Request::from_parts(head, body)),
            _ => self.agent.run(Request::from_parts(head, ())),
        };
        // Whole, so that an answer that is cut short is asked for again.
        let (head, mut body) = response.map_err(failed)?.into_parts();
        let body = body.with_config().limit(u64::MAX).read_to_vec().map_err(failed)?;
        Ok(Response::from_parts(head, body))
    }

    /// A request that is refused by a server with another time is sent once more, with that time.
    async fn send_on_time(&self, head: request::Parts, body: &[u8]) -> Result<Response<Vec<u8>>, HttpError> {
        let Some(clock) = &self.clock else { return self.send(head, body) };
        let lead = clock.lead();
        let answer = self.send(clock.dated(head.clone(), lead).await?, body)?;
        match clock.learn_from(&answer, lead) {
            Some(true_lead) => self.send(clock.dated(head, true_lead).await?, body),
            None => Ok(answer),
        }
    }
}

fn authorities(path: &Path) -> Result<RootCerts> {
    let refuse = |why: String| Error::invalid(format!("cannot use the CA bundle {}: {why}", path.display()));
    let pem = std::fs::read(path).map_err(|cause| refuse(cause.to_string()))?;
    let mut certificates = Vec::new();
    for item in parse_pem(&pem) {
        if let PemItem::Certificate(certificate) = item.map_err(|cause| refuse(cause.to_string()))? {
            certificates.push(certificate);
        }
    }
    if certificates.is_empty() {
        return Err(refuse("it holds no PEM certificate".into()));
    }
    Ok(certificates.into())
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        interrupt::check().map_err(|interruption| HttpError::new(HttpErrorKind::Unknown, interruption))?;
        let (head, body) = request.into_parts();
        let expected = Expected::of(&head);
        let body = body.collect().await?.to_bytes();
        Ok(expected.correct(self.send_on_time(head, &body).await?).map(Into::into))
    }
}

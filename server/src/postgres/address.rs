//! A `postgresql://` URL.

use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::config::{Config, Host, LoadBalanceHosts, SslNegotiation};
use txnstore::location::Location;
use txnstore::{Error, Result, quoted};

use super::tls::{self, Tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const DEFAULT_PORT: u16 = 5432;
const MALFORMED: &str = "the database's URL is malformed; it should read postgresql://user:password@host:5432/database";

/// Shows as its hosts and database, never with its password.
pub struct Address {
    config: Config,
    pub(super) endpoints: Vec<Endpoint>,
    /// For each address of each host.
    pub(super) connect_timeout: Duration,
    pub(super) tls: Tls,
}

/// One of a URL's hosts.
pub(super) struct Endpoint {
    pub host: Host,
    /// Its `hostaddr`, which spares looking it up.
    pub ip: Option<IpAddr>,
    pub port: u16,
}

pub fn is_url(target: &str) -> bool {
    matches!(Location::of(target), Location::Url { scheme: "postgresql" | "postgres", .. })
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut for_tls, mut others) = (HashMap::new(), Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            let (name, value) = pair.split_once('=').ok_or_else(|| Error::invalid(MALFORMED))?;
            let (name, value) = (decoded(name), decoded(value));
            if let Some(name) = tls::PARAMETERS.into_iter().find(|known| *known == name) {
                for_tls.insert(name, value);
            } else if name == "ssl" && value == "true" {
                // As drivers for Java spell it, which libpq accepts.
                for_tls.insert("sslmode", "require".to_owned());
            } else if name.starts_with("ssl") && name != "sslnegotiation" {
                return Err(Error::invalid(format!("the parameter {} is not supported", quoted(&name))));
            } else {
                others.push(pair);
            }
        }
        let mut config: Config =
            format!("{base}?{}", others.join("&")).parse().map_err(|_| Error::invalid(MALFORMED))?;
        // A stray @ or / in a password would put the rest of it where messages show.
        if base.matches('@').count() > 1 || config.get_dbname().is_some_and(|name| name.contains('@')) {
            return Err(Error::invalid(MALFORMED));
        }
        let password = std::env::var("PGPASSWORD").ok().filter(|value| !value.is_empty());
        if let (None, Some(password)) = (config.get_password(), password) {
            config.password(password);
        }
        let tls = Tls::new(&for_tls)?;
        if config.get_ssl_negotiation() == SslNegotiation::Direct && !tls.is_required() {
            return Err(Error::invalid("sslnegotiation=direct needs sslmode=require, or a stricter one"));
        }
        let connect_timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        Ok(Self { endpoints: endpoints(&config)?, config, connect_timeout, tls })
    }

    /// The URL's settings with only this host. A `Config` cannot forget a host, so they are copied.
    pub(super) fn config_for(&self, endpoint: &Endpoint, ip: Option<IpAddr>) -> Config {
        let (all, mut one) = (&self.config, Config::new());
        match &endpoint.host {
            Host::Tcp(name) => one.host(name),
            Host::Unix(directory) => one.host_path(directory),
        };
        one.port(endpoint.port)
            .application_name(all.get_application_name().unwrap_or("txnstore"))
            .ssl_negotiation(all.get_ssl_negotiation())
            .channel_binding(self.tls.channel_binding)
            .target_session_attrs(all.get_target_session_attrs())
            .keepalives(all.get_keepalives())
            .keepalives_idle(Duration::from_secs(30));
        ip.map(|ip| one.hostaddr(ip));
        all.get_user().map(|user| one.user(user));
        all.get_password().map(|password| one.password(password));
        all.get_dbname().map(|name| one.dbname(name));
        all.get_options().map(|options| one.options(options));
        all.get_tcp_user_timeout().map(|limit| one.tcp_user_timeout(*limit));
        all.get_keepalives_interval().map(|interval| one.keepalives_interval(interval));
        all.get_keepalives_retries().map(|retries| one.keepalives_retries(retries));
        one
    }
}

fn endpoints(config: &Config) -> Result<Vec<Endpoint>> {
    let (hosts, ips, ports) = (config.get_hosts(), config.get_hostaddrs(), config.get_ports());
    if hosts.is_empty() || ![0, hosts.len()].contains(&ips.len()) || ![0, 1, hosts.len()].contains(&ports.len()) {
        return Err(Error::invalid(MALFORMED));
    }
    let mut endpoints = Vec::new();
    for (place, host) in hosts.iter().enumerate() {
        let port = ports.get(place).or(ports.first()).copied().unwrap_or(DEFAULT_PORT);
        endpoints.push(Endpoint { host: host.clone(), ip: ips.get(place).copied(), port });
    }
    if config.get_load_balance_hosts() == LoadBalanceHosts::Random {
        endpoints.rotate_left(super::random()? as usize % hosts.len());
    }
    Ok(endpoints)
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.host {
            Host::Tcp(name) => write!(f, "{name}:{}", self.port),
            Host::Unix(directory) => write!(f, "{}:{}", directory.display(), self.port),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<_> = self.endpoints.iter().map(Endpoint::to_string).collect();
        write!(f, "PostgreSQL at {}/{}", hosts.join(","), self.config.get_dbname().unwrap_or_default())
    }
}

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;

#[derive(Clone, clap::Args)]
pub struct Options {
    /// Where HTTP listens; port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8090", env = "TXNSTORE_HTTP")]
    pub http: String,
    /// The metalake that Gravitino's clients name
    #[arg(long, value_name = "NAME", default_value = "txnstore")]
    pub metalake: String,
    /// Keep every other process out of the store, which makes commits a little faster
    #[arg(long)]
    pub exclusive: bool,
    /// For a store in PostgreSQL: where tables go that name no other place; every server must see the same files there
    #[arg(long, value_name = "DIRECTORY")]
    pub directory: Option<PathBuf>,
    /// The pause between rounds of compaction and cleaning
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = crate::command::pause)]
    pub maintain_every: Duration,
    /// Leave compaction and cleaning to another process
    #[arg(long, conflicts_with = "maintain_every")]
    pub no_maintenance: bool,

    /// Ask every caller for a bearer token, and hold each to their grants
    #[arg(long, help_heading = "Access")]
    pub auth: bool,
    /// Listen beyond loopback without --auth: whoever can connect owns the store
    #[arg(long, conflicts_with = "auth", help_heading = "Access")]
    pub allow_anyone: bool,
    /// Without --auth, a name that clients may call the server by, beside localhost and its addresses
    #[arg(long, value_name = "NAME", conflicts_with = "auth", help_heading = "Access")]
    pub allow_host: Vec<String>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key", help_heading = "Access")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert", help_heading = "Access")]
    pub tls_key: Option<PathBuf>,

    /// How long a client may stall in a request, or leave a connection idle
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = crate::command::pause, help_heading = "Limits")]
    pub stall_timeout: Duration,
    /// The largest JSON body or Thrift message
    #[arg(long, value_name = "MIB", default_value_t = 64, value_parser = within(1, 1024), help_heading = "Limits")]
    pub max_body_mib: usize,
    /// The memory that one call may take for its arguments and its result [default: 384, or six times a larger body]
    #[arg(long, value_name = "MIB", value_parser = within(16, 1 << 20), help_heading = "Limits")]
    pub max_call_mib: Option<usize>,
    /// How many connections each protocol may have at once [default: 10,000 more than --max-waiters]
    #[arg(long, value_name = "COUNT", value_parser = within(1, 1 << 24), help_heading = "Limits")]
    pub max_connections: Option<usize>,
    /// How many clients may wait for locks at once
    #[arg(long, value_name = "COUNT", default_value_t = 10_000, value_parser = within(1, 1 << 20), help_heading = "Limits")]
    pub max_waiters: usize,

    #[command(flatten)]
    pub thrift: crate::thrift::Options,
}

fn within(least: u64, most: u64) -> RangedU64ValueParser<usize> {
    (least..=most).into()
}

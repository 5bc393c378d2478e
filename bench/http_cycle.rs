//! The clients of `bench/http_cycle.py`: each has a thread and a connection, and runs open, lock, commit cycles.
//!
//! ```text
//! http_cycle PORT CLIENTS SECONDS    prints cycles a second
//! ```

use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [port, clients, seconds] = &arguments[..] else { return Err("usage: http_cycle PORT CLIENTS SECONDS".into()) };
    let (port, length) = (port.parse()?, Duration::from_secs_f64(seconds.parse()?));
    let clients = (0..clients.parse::<u32>()?).map(|_| Client::connect(port)).collect::<Result<Vec<_>>>()?;

    let start = Instant::now();
    let running: Vec<_> = (0..)
        .zip(clients)
        .map(|(number, client)| thread::spawn(move || client.cycle_until(number, start + length)))
        .collect();
    let cycles = running.into_iter().map(|client| client.join().expect("a client panicked")).sum::<Result<u64>>()?;
    println!("{}", cycles as f64 / start.elapsed().as_secs_f64());
    Ok(())
}

struct Client(BufReader<TcpStream>);

impl Client {
    fn connect(port: u16) -> Result<Self> {
        let stream = TcpStream::connect(("127.0.0.1", port))?;
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::new(stream)))
    }

    fn cycle_until(mut self, number: u32, end: Instant) -> Result<u64> {
        let partition = format!("writer={number}");
        let components =
            json!([{"type": "shared_write", "table": "bench.events", "partition": partition, "operation": "insert"}]);
        let mut cycles = 0;
        while Instant::now() < end {
            let txn_id = self.call("open_txns", json!({}))?[0].take();
            let status = self.call("lock", json!({"txn_id": txn_id, "components": components}))?;
            assert_eq!(status["state"], "acquired");
            self.call("commit_txn", json!({"txn_id": txn_id}))?;
            cycles += 1;
        }
        Ok(cycles)
    }

    fn call(&mut self, operation: &str, arguments: Json) -> Result<Json> {
        let body = arguments.to_string();
        let headers = format!("Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
        self.0.get_mut().write_all(format!("POST /v1/{operation} HTTP/1.1\r\n{headers}\r\n\r\n{body}").as_bytes())?;

        let mut head = String::new();
        while self.0.read_line(&mut head)? > "\r\n".len() {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).ok_or("there is no answer")?;
        let mut body = vec![0; length.parse()?];
        self.0.read_exact(&mut body)?;
        let answer: Json = serde_json::from_slice(&body)?;
        if head.starts_with("HTTP/1.1 200") { Ok(answer) } else { Err(answer.to_string().into()) }
    }
}

//! `txnstore lock`: a shell job that runs only while a lock is held.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum, ValueHint};
use txnstore::operations::LockType;

use txnstore::{Error, ErrorKind, LockId, LockOptions, Partition, Result, Store, interrupt};

use super::target::Target;
use super::{Exit, Output, progress};

const LOOK_AT_JOB_EVERY: Duration = Duration::from_millis(20);
const CHECK_LOCK_EVERY: Duration = Duration::from_millis(250);

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(5);

/// A label names the job, and need not hold all its arguments.
const LABEL_CHARACTERS: usize = 120;

#[derive(Args)]
pub struct Lock {
    #[command(flatten)]
    target: Target,
    /// The name of a mutex, or with --table of a table
    key: String,
    /// Lock the table of that name
    #[arg(long)]
    table: bool,
    /// The type of the table's lock
    #[arg(long = "type", value_name = "TYPE", default_value = "exclusive", requires = "table")]
    kind: Kind,
    /// Lock only this partition, such as year=2013/month=7
    #[arg(long, value_name = "NAME", requires = "table")]
    partition: Option<String>,
    /// Wait so long for the lock; by default the store's lock_timeout_ms
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// Shown with the lock; by default the name of the program
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// A program and its arguments
    #[arg(last = true, required = true, value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Kind {
    SharedRead,
    SharedWrite,
    ExclusiveWrite,
    Exclusive,
}

impl From<Kind> for LockType {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::SharedRead => Self::SharedRead,
            Kind::SharedWrite => Self::SharedWrite,
            Kind::ExclusiveWrite => Self::ExclusiveWrite,
            Kind::Exclusive => Self::Exclusive,
        }
    }
}

pub fn lock(args: Lock, output: Output) -> Result<Exit> {
    let store = args.target.open()?;
    // Not its arguments, which may hold a secret.
    let program = || args.command[0].to_string_lossy().chars().take(LABEL_CHARACTERS).collect();
    let options =
        LockOptions { timeout: args.timeout, label: Some(args.label.unwrap_or_else(program)), ..Default::default() };
    let lock = progress::spinning(output, format!("lock {}", args.key), || match args.table {
        true => store.locked_with(&args.key, args.kind.into(), args.partition.map(Partition::Name), options),
        false => store.mutex_with(&args.key, options),
    })?;
    // Well before the store would give the lock to another.
    let longest_silence = Duration::from_millis(store.ops().get_timeouts()?.txn_timeout_ms) / 2;
    let checks = keep_checking(store.clone(), lock.id())?;

    let hung_up = catch_hang_up()?;
    let mut job = Job::start(&args.command)?;
    let exit = job.watch(&checks, longest_silence, &hung_up).inspect_err(|_| job.stop())?;
    lock.release()?;
    Ok(exit)
}

/// SIGHUP and SIGQUIT would end this process, and so free the lock, while the job's children run on. One that is
/// ignored, as under `nohup`, stays so for the job too.
fn catch_hang_up() -> Result<Arc<AtomicBool>> {
    let caught = Arc::new(AtomicBool::new(false));
    for signal in [libc::SIGHUP, libc::SIGQUIT] {
        // SAFETY: zeros are a valid `sigaction`, which the call only fills in.
        let is_ignored = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
        };
        if !is_ignored {
            signal_hook::flag::register(signal, caught.clone())
                .map_err(|cause| Error::io("listen for signals", &cause))?;
        }
    }
    Ok(caught)
}

/// On a thread of its own, since a server that has hung would hold up a check, and the job must still be stopped.
fn keep_checking(store: Store, lock: LockId) -> Result<Receiver<Result<()>>> {
    let (sender, checks) = mpsc::channel();
    let check = move || {
        while sender.send(store.require_held(lock)).is_ok() {
            thread::sleep(CHECK_LOCK_EVERY);
        }
    };
    thread::Builder::new().name("lock".into()).spawn(check).map_err(|cause| Error::io("start a thread", &cause))?;
    Ok(checks)
}

struct Job {
    child: Child,
    /// Whether it leads a process group, through which its own children can be stopped too.
    has_group: bool,
}

impl Job {
    fn start(words: &[OsString]) -> Result<Self> {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        // A group of its own could not read the terminal.
        let has_group = !io::stdin().is_terminal();
        if has_group {
            command.process_group(0);
        }
        // If this process is killed, its lock is freed, so the job must not go on.
        #[cfg(target_os = "linux")]
        // SAFETY: it makes one system call, and touches no memory.
        unsafe {
            command.pre_exec(|| match libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            });
        }
        let child =
            command.spawn().map_err(|cause| Error::invalid(format!("cannot run {}: {cause}", words[0].display())))?;
        Ok(Self { child, has_group })
    }

    /// Waits for its end, and fails as soon as it should be stopped.
    fn watch(
        &mut self,
        checks: &Receiver<Result<()>>,
        longest_silence: Duration,
        hung_up: &AtomicBool,
    ) -> Result<Exit> {
        let mut confirmed = Instant::now();
        loop {
            interrupt::check()?;
            if hung_up.load(Ordering::Relaxed) {
                self.stop();
                return Ok(Exit::Interrupted);
            }
            if let Some(status) = self.child.try_wait().map_err(|cause| Error::io("wait for the command", &cause))? {
                // As a shell tells it.
                return Ok(Exit::Job(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8));
            }
            match checks.recv_timeout(LOOK_AT_JOB_EVERY) {
                Ok(Ok(())) => confirmed = Instant::now(),
                Ok(Err(lost)) if lost.kind() == ErrorKind::NoSuchLock => {
                    return Err(lost.about("the command was stopped"));
                }
                Ok(Err(error)) => tracing::debug!("cannot check the lock: {error}"),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => thread::sleep(LOOK_AT_JOB_EVERY),
            }
            if confirmed.elapsed() > longest_silence + CHECK_LOCK_EVERY {
                let message = "the command was stopped: the store has not confirmed the lock, which may soon be lost";
                return Err(Error::new(ErrorKind::NoSuchLock, message));
            }
        }
    }

    fn stop(&mut self) {
        self.signal(libc::SIGTERM);
        let asked = Instant::now();
        while self.is_running() && asked.elapsed() < GRACE {
            thread::sleep(LOOK_AT_JOB_EVERY);
        }
        if self.is_running() {
            self.signal(libc::SIGKILL);
        }
        let _ = self.child.wait();
    }

    fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None)) || (self.has_group && self.signal(0))
    }

    /// Tells whether any process was there to take it.
    fn signal(&self, signal: libc::c_int) -> bool {
        let id = self.child.id().cast_signed();
        // SAFETY: it takes only numbers.
        unsafe { libc::kill(if self.has_group { -id } else { id }, signal) == 0 }
    }
}

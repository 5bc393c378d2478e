//! Running a call within the memory that it has been given.
//!
//! Nobody knows beforehand what a call will take. So it starts small, and if it outgrows that and there is no
//! room to grow into, it is stopped, waits for room without holding a thread, and is run again.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use txnstore::allowance::{self, Allowance, Budget};
use txnstore::{Error, ErrorKind, Result};

use super::{Account, Answer, Mark, Memory, Room, counting};
use crate::serve::Service;
use crate::serve::service::without_panic;

/// Each thread of the pool may take this much.
const SMALL_BYTES: usize = 1 << 20;
const MEDIUM_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Size {
    Small,
    Medium,
    /// Up to `--max-call-mib`.
    Large,
}

impl Size {
    fn of(bytes: usize) -> Self {
        match bytes {
            0..=SMALL_BYTES => Self::Small,
            _ if bytes <= MEDIUM_BYTES => Self::Medium,
            _ => Self::Large,
        }
    }
}

/// The outcome of work, with the room that it ran in.
pub struct Measured<T> {
    pub value: T,
    has_written: bool,
    room: Option<Room>,
}

struct Meter {
    memory: Arc<Memory>,
    account: Account,
    start: Mark,
    size: Cell<Size>,
    room: RefCell<Option<Room>>,
    stop: Cell<Option<Stop>>,
}

#[derive(Clone, Copy)]
enum Stop {
    Needs(Size),
    PastTheLimit,
}

impl Meter {
    fn grow(&self, expected: usize) -> Option<Stop> {
        let used = self.start.growth();
        match (self.size.get(), Size::of(used.saturating_add(expected))) {
            _ if used > self.memory.call_bytes && self.size.get() == Size::Large => Some(Stop::PastTheLimit),
            (Size::Small | Size::Medium, Size::Large) => Some(Stop::Needs(Size::Large)),
            (Size::Small, Size::Medium) => {
                let Some(room) = self.memory.medium_calls.try_take(&self.account, 1) else {
                    return Some(Stop::Needs(Size::Medium));
                };
                self.size.set(Size::Medium);
                self.room.replace(Some(room));
                None
            }
            _ => None,
        }
    }
}

impl Allowance for Meter {
    fn check(&self, expected: usize) -> Result<()> {
        self.stop.set(self.stop.get().or_else(|| self.grow(expected)));
        if self.stop.get().is_some() { Err(self.budget().refusal()) } else { Ok(()) }
    }

    fn budget(&self) -> Budget {
        self.memory.budget(self.start.growth())
    }
}

impl Memory {
    fn budget(&self, used: usize) -> Budget {
        Budget { used, limit: self.call_bytes, allocated: counting::allocated }
    }

    /// For the answer to a write, which cannot be made again.
    pub async fn hold_written(&self, account: &Account, bytes: Vec<u8>, covered: Option<Room>) -> Result<Answer> {
        let length = bytes.len();
        let bytes = match self.try_hold(account, bytes) {
            Ok(answer) => return Ok(answer),
            Err(bytes) => covered.is_some().then_some(bytes),
        };
        // Even with nothing to send, the wait cuts off those who do not read, so that a repeat finds room.
        let room = tokio::time::timeout(self.stall_timeout, self.answers.pool(length).take(account, length)).await;
        let (Some(bytes), Ok(room)) = (bytes, room) else {
            let message = "the call was made, but earlier answers lie unread and left no room for this one";
            return Err(Error::new(ErrorKind::OutcomeUnknown, message));
        };
        Ok(Answer::new(bytes, Some(room), self.stall_timeout))
    }
}

impl Service {
    /// As [`Self::run`], for work on a request of this many bytes. Until it writes, it may be run again.
    pub async fn run_measured<T: Send + 'static>(
        &self,
        account: &Account,
        request_bytes: usize,
        work: &Arc<impl Fn() -> Result<T> + Send + Sync + 'static>,
    ) -> Result<Measured<T>> {
        let mut size = Size::of(request_bytes.saturating_mul(4));
        // What the store's cache takes in counts too, and a second attempt finds it there.
        let mut has_second_chance = size == Size::Small;
        loop {
            let room = match size {
                Size::Small => None,
                Size::Medium => Some(self.memory.medium_calls.take(account, 1).await),
                Size::Large => Some(self.memory.large_calls.take(account, 1).await),
            };
            let (memory, account, work) = (self.memory.clone(), account.clone(), work.clone());
            match self.run(move || attempt(memory, account, size, room, &*work)).await? {
                Ok(measured) => return Ok(measured),
                Err(Stop::Needs(Size::Large)) if std::mem::take(&mut has_second_chance) => size = Size::Medium,
                Err(Stop::Needs(larger)) => size = larger,
                Err(Stop::PastTheLimit) => return Err(self.memory.budget(0).refusal()),
            }
        }
    }

    /// As [`Self::run_measured`], for work that gives the bytes of an answer.
    pub async fn answer(
        &self,
        account: &Account,
        request_bytes: usize,
        work: impl Fn() -> Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Result<Answer> {
        let work = Arc::new(work);
        loop {
            let Measured { value, has_written, room } = self.run_measured(account, request_bytes, &work).await?;
            if has_written {
                return self.memory.hold_written(account, value, room).await;
            }
            let length = value.len();
            if let Ok(answer) = self.memory.try_hold(account, value) {
                return Ok(answer);
            }
            // It waits with nothing in hand, so that a slow reader holds up no one else's calls.
            drop(room);
            self.memory.answers.pool(length).take(account, length).await;
        }
    }
}

fn attempt<T>(
    memory: Arc<Memory>,
    account: Account,
    size: Size,
    room: Option<Room>,
    work: impl FnOnce() -> Result<T>,
) -> Result<Result<Measured<T>, Stop>> {
    let meter =
        Meter { memory, account, start: Mark::now(), size: size.into(), room: room.into(), stop: Cell::default() };
    let meter = Rc::new(meter);
    let (result, has_written) = allowance::within(meter.clone(), || without_panic(work));
    if size == Size::Large {
        give_back_free_memory();
    }
    // The work may have taken the refusal for something else, so the meter's word counts.
    match meter.stop.get() {
        Some(stop) => Ok(Err(stop)),
        None => Ok(Ok(Measured { value: result?, has_written, room: meter.room.take() })),
    }
}

/// glibc keeps what was freed in the heap of this thread, and the next large call may run on another.
fn give_back_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes only a number.
    unsafe {
        libc::malloc_trim(0);
    }
}

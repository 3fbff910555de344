//! One memory limit for all of a runtime's steps.
//!
//! Whatever allocates holds a [`Lease`] in the runtime's ledger, and keeps both in a [`Keeper`] from run to run. So a
//! step that runs again touches no ledger. A request that does not fit first empties the keepers that are idle, and then
//! waits in a queue. A keeper that finishes a run while anyone waits empties itself.
//!
//! Waiting is pointless if every busy keeper belongs to a thread that is waiting too, as when a step is nested in a
//! foreign function of another. Then the request is refused.

mod admission;
mod buffers;
mod keeper;

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use surestep_fork::{ProcessLocal, delay_forks, get_or_init};
use surestep_resource::{Budget, Ledger};

pub(crate) use self::admission::admit;
pub(crate) use self::buffers::{Buffers, Need};
use self::keeper::{AnyKeeper, ThreadId};
pub(crate) use self::keeper::{Keeper, Keepers, Release, Turn};
use crate::StepError;

/// Waiters poll, since a forked child could not use a condition variable that other threads were waiting on.
const POLL: Duration = Duration::from_micros(200);
/// A foreign function may be waiting for another thread that is waiting for memory, which cannot be seen from here.
/// So a request is refused once nothing but foreign functions has held it up for this long.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub(crate) struct Memory {
    /// `None` stands for that of the machine or cgroup.
    limit: Option<u64>,
    books: ProcessLocal<Books>,
}

#[derive(Debug)]
struct Books {
    accounts: Mutex<Accounts>,
    /// The length of the queue.
    waiting: AtomicUsize,
}

#[derive(Debug)]
struct Accounts {
    ledger: Ledger,
    keepers: Vec<Weak<dyn AnyKeeper>>,
    /// The threads that wait, from the first to come.
    queue: Vec<ThreadId>,
    /// How many leases have ended.
    releases: u64,
}

/// Some of a runtime's memory, until it is dropped.
#[derive(Debug)]
pub(crate) struct Lease {
    memory: Arc<Memory>,
    /// `None` for no bytes, which the ledger does not take.
    name: Option<String>,
}

/// What became of one attempt at a lease.
enum Attempt {
    Granted(Lease),
    /// Some run will end and give its memory back.
    Wait,
    /// The same, unless one of those runs is waiting for this thread in a foreign function.
    WaitForForeign {
        releases: u64,
    },
    Hopeless,
}

impl Memory {
    pub(crate) fn with_limit(bytes: u64) -> Self {
        Self { limit: Some(bytes), ..Self::default() }
    }

    pub(crate) fn limit(&self) -> u64 {
        static SYSTEM: OnceLock<u64> = OnceLock::new();
        self.limit.unwrap_or_else(|| *get_or_init(&SYSTEM, || surestep_cpu::memory_limit().unwrap_or(u64::MAX)))
    }

    /// The bytes that nothing has leased.
    pub(crate) fn free(&self) -> u64 {
        self.with_accounts(|accounts| accounts.free())
    }

    #[inline]
    pub(crate) fn has_waiters(&self) -> bool {
        self.books().waiting.load(Relaxed) > 0
    }

    /// A place to keep `contents` in, from which waiters can take its memory back.
    pub(crate) fn keeper<T: Release>(&self, contents: T) -> Arc<Keeper<T>> {
        let keeper = Arc::new(Keeper::new(contents));
        let weak = Arc::downgrade(&keeper);
        self.with_accounts(|Accounts { keepers, .. }| {
            if keepers.len() == keepers.capacity() {
                keepers.retain(|keeper| keeper.strong_count() > 0);
                keepers.reserve(keepers.len());
            }
            keepers.push(weak);
        });
        keeper
    }

    /// The same as [`lease`](Self::lease) if that would not have to wait.
    pub(crate) fn try_lease(self: &Arc<Self>, bytes: u64, input_bytes: u64) -> Option<Lease> {
        self.with_accounts(
            |accounts| if accounts.queue.is_empty() { accounts.grant(self, bytes, input_bytes) } else { None },
        )
    }

    /// Leases `bytes` as soon as `input_bytes` more are free beside them. Those are the caller's, and are not leased.
    pub(crate) fn lease(self: &Arc<Self>, bytes: u64, input_bytes: u64) -> Result<Lease, StepError> {
        if let Some(lease) = self.try_lease(bytes, input_bytes) {
            return Ok(lease);
        }
        let _place = PlaceInQueue::take(self);
        let mut stalled = None;
        loop {
            match self.attempt(bytes, input_bytes) {
                Attempt::Granted(lease) => return Ok(lease),
                Attempt::Hopeless => break,
                Attempt::Wait => stalled = None,
                Attempt::WaitForForeign { releases } => match stalled {
                    Some((seen, since)) if seen == releases && Instant::now() - since > PATIENCE => break,
                    Some((seen, _)) if seen == releases => {}
                    _ => stalled = Some((releases, Instant::now())),
                },
            }
            std::thread::sleep(POLL);
        }
        let (needed, limit) = (bytes.saturating_add(input_bytes), self.limit());
        Err(StepError::MemoryHeld { needed, held: limit - self.free(), limit })
    }

    fn attempt(self: &Arc<Self>, bytes: u64, input_bytes: u64) -> Attempt {
        let this_thread = ThreadId::current();
        let keepers: Vec<_> =
            self.with_accounts(|accounts| accounts.keepers.iter().filter_map(Weak::upgrade).collect());
        // A thread that holds memory goes first, since those ahead of it may be waiting for that.
        let holds_memory = is_holding(&keepers, this_thread);
        let mut busy = vec![];
        for keeper in &keepers {
            if self.free() >= bytes.saturating_add(input_bytes) {
                break;
            }
            if let Err(holder) = delay_forks(|| keeper.release_if_idle()) {
                busy.push((holder, keeper.calls_foreign()));
            }
        }
        self.with_accounts(|accounts| {
            let is_next = holds_memory || accounts.queue.first() == Some(&this_thread);
            if is_next && let Some(lease) = accounts.grant(self, bytes, input_bytes) {
                return Attempt::Granted(lease);
            }
            busy.retain(|(holder, _)| !accounts.queue.contains(holder));
            if busy.is_empty() && holds_memory {
                // The last to come gives way, which frees memory for the others.
                let is_last =
                    accounts.queue.iter().rev().find(|&&thread| is_holding(&keepers, thread)) == Some(&this_thread);
                if is_last { Attempt::Hopeless } else { Attempt::Wait }
            } else if is_next && busy.iter().all(|&(_, calls_foreign)| calls_foreign) {
                Attempt::WaitForForeign { releases: accounts.releases }
            } else {
                Attempt::Wait
            }
        })
    }

    #[inline]
    fn books(&self) -> &Books {
        self.books.get_or_init(|| {
            let ledger =
                Ledger::new(admission::host(self.limit()), Budget::DEFAULT).expect("the host's graph is sound");
            let accounts = Accounts { ledger, keepers: vec![], queue: vec![], releases: 0 };
            Books { accounts: Mutex::new(accounts), waiting: AtomicUsize::new(0) }
        })
    }

    fn with_accounts<R>(&self, work: impl FnOnce(&mut Accounts) -> R) -> R {
        delay_forks(|| work(&mut self.books().accounts.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

fn is_holding(keepers: &[Arc<dyn AnyKeeper>], thread: ThreadId) -> bool {
    keepers.iter().any(|keeper| keeper.holder() == Some(thread) && keeper.holds_memory())
}

impl Accounts {
    fn free(&self) -> u64 {
        self.ledger.free(admission::MEMORY, 0..1).expect("the ledger has that domain")
    }

    fn grant(&mut self, memory: &Arc<Memory>, bytes: u64, input_bytes: u64) -> Option<Lease> {
        // One count for all ledgers, so that a lease which a forked child inherits is not taken for one of its own.
        static NEXT: AtomicU64 = AtomicU64::new(0);
        if self.free() < bytes.saturating_add(input_bytes) {
            return None;
        }
        let name = (bytes > 0).then(|| NEXT.fetch_add(1, Relaxed).to_string());
        if let Some(name) = &name {
            self.ledger.reserve(admission::lease(name.clone(), bytes)).ok()?;
        }
        Some(Lease { memory: memory.clone(), name })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(name) = &self.name {
            self.memory.with_accounts(|accounts| accounts.releases += u64::from(accounts.ledger.release(name).is_ok()));
        }
    }
}

struct PlaceInQueue<'a>(&'a Memory);

impl<'a> PlaceInQueue<'a> {
    fn take(memory: &'a Memory) -> Self {
        memory.with_accounts(|accounts| accounts.queue.push(ThreadId::current()));
        memory.books().waiting.fetch_add(1, Relaxed);
        Self(memory)
    }
}

impl Drop for PlaceInQueue<'_> {
    fn drop(&mut self) {
        self.0.with_accounts(|accounts| accounts.queue.retain(|&thread| thread != ThreadId::current()));
        self.0.books().waiting.fetch_sub(1, Relaxed);
    }
}

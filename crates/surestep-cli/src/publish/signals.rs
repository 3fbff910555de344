//! Lets a signal end the process only while the files are all old or all new.
//!
//! The handler just records the signal. Whoever next drops a [`Deferral`] then removes the drafts and dies by that
//! signal, and a background thread keeps taking and dropping one so that this happens promptly.

use std::ffi::c_int;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, process, thread};

use super::paths;

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The signal that has arrived, or 0.
static ARRIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static NAMED_DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Takes over each signal that would end the process.
pub(super) fn watch() -> io::Result<()> {
    thread::Builder::new().spawn(|| {
        loop {
            thread::sleep(POLL_INTERVAL);
            drop(defer());
        }
    })?;
    for signal in fatal_signals() {
        // Emulators and debuggers keep a few signals for themselves. The journal covers those.
        _ = signal_hook::flag::register_usize(signal, ARRIVED.clone(), signal as usize);
    }
    Ok(())
}

pub(super) fn has_arrived() -> bool {
    ARRIVED.load(Ordering::SeqCst) != 0
}

/// While this lives, no watched signal ends the process. A thread may hold only one.
pub(super) struct Deferral(MutexGuard<'static, Vec<PathBuf>>);

pub(super) fn defer() -> Deferral {
    Deferral(NAMED_DRAFTS.lock().unwrap_or_else(PoisonError::into_inner))
}

impl Deferral {
    pub(super) fn remove_on_signal(&mut self, draft: PathBuf) {
        self.0.push(draft);
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        if !has_arrived() {
            return;
        }
        for draft in self.0.iter() {
            paths::remove_draft(draft);
        }
        // A shell ends its loop only if the command died by the signal. The first process of a container cannot.
        let signal = ARRIVED.load(Ordering::SeqCst) as c_int;
        if process::id() != 1 {
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
        process::exit(128 + signal);
    }
}

/// Signals that report a fault in the process itself are left out, since it cannot carry on after one.
#[cfg(unix)]
fn fatal_signals() -> Vec<c_int> {
    use libc::*;

    let mut signals = vec![SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGABRT, SIGUSR1, SIGUSR2];
    signals.extend([SIGALRM, SIGVTALRM, SIGPROF, SIGXCPU, SIGXFSZ]);
    #[cfg(target_os = "linux")]
    signals.extend([SIGIO, SIGPWR].into_iter().chain(SIGRTMIN()..=SIGRTMAX()));
    // What `nohup` or the shell has set to be ignored stays ignored.
    signals.retain(|&signal| has_default_action(signal));
    signals
}

#[cfg(not(unix))]
fn fatal_signals() -> Vec<c_int> {
    use signal_hook::consts::{SIGBREAK, SIGINT, SIGTERM};
    vec![SIGINT, SIGTERM, SIGBREAK]
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "no safe interface reads a signal's action")]
fn has_default_action(signal: c_int) -> bool {
    // SAFETY: All zeros is a valid `sigaction`. With a null new action, the call only writes the current one there.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_DFL
    }
}

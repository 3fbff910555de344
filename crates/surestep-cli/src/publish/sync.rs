//! Makes what has been written outlast a power cut.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::draft::Draft;
use super::error::{Error, Writing};
use crate::failure::Failure;

const INTERVAL: Duration = Duration::from_millis(50);

/// Does `work` while another thread keeps sending what it writes to the disk, so that the two overlap.
pub(crate) fn syncing(files: &[Draft], work: impl FnOnce() -> Result<(), Failure>) -> Result<(), Failure> {
    let (running, ended) = mpsc::channel::<()>();
    let sync = move || -> Result<(), Error> {
        while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
            drafts(files)?;
        }
        Ok(())
    };
    thread::scope(|scope| {
        let syncer = thread::Builder::new().spawn_scoped(scope, sync)?;
        let outcome = work();
        drop(running);
        // The system reports a failed write to one sync only.
        outcome.and(syncer.join().expect("syncing does not panic").map_err(Failure::from))
    })
}

pub(super) fn drafts(drafts: &[Draft]) -> Result<(), Error> {
    for draft in drafts {
        draft.file().sync_all().writing(draft.destination())?;
    }
    Ok(())
}

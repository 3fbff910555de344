//! Replaces a set of files all together, or not at all.
//!
//! [`Destinations`] finds what would stop the set before any work is done. Each output is then written to a [`Draft`],
//! and [`commit`] puts the drafts in place under a journal. Whatever opens a file calls [`recover`] first, which undoes
//! a set that a crash left half replaced. `transaction.rs` has the argument for why that is enough.

mod access;
mod disk;
mod draft;
mod error;
mod journal;
mod paths;
mod recovery;
mod replaceable;
mod sidecar;
mod signals;
mod sync;
mod transaction;

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

pub(crate) use self::draft::Draft;
use self::error::{Error, Writing};
pub(crate) use self::recovery::recover;
use self::replaceable::destination;
pub(crate) use self::sync::syncing;
use self::transaction::Transaction;
use crate::failure::Failure;

/// Output files that can be replaced, with links resolved.
pub(crate) struct Destinations(Vec<PathBuf>);

impl Destinations {
    /// Finds what would stop a rename, before any work is done.
    pub(crate) fn check<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<Self, Error> {
        let (mut resolved, mut seen) = (Vec::new(), HashSet::new());
        for path in paths {
            recover(path)?;
            let real = destination(path).writing(path)?;
            if !seen.insert(real.clone()) {
                return Err(Error::Twice(path.into()));
            }
            resolved.push(real);
        }
        Ok(Self(resolved))
    }

    /// Refuses files of these sizes unless their disks have room for them beside what they replace.
    pub(crate) fn admit(&self, sizes: impl IntoIterator<Item = u64>) -> Result<(), Failure> {
        let shortage = disk::shortage(self.0.iter().map(PathBuf::as_path).zip(sizes))?;
        shortage.map_or(Ok(()), |shortage| Err(Failure::refused(shortage)))
    }

    pub(crate) fn open(self) -> Result<Vec<Draft>, Error> {
        if let Some(first) = self.0.first() {
            signals::watch().writing(first)?;
        }
        self.0.iter().map(|path| Draft::open(path)).collect()
    }

    /// Calls `write` for each file. If any call fails, no file changes.
    pub(crate) fn publish(self, write: impl Fn(&mut BufWriter<&File>) -> io::Result<()>) -> Result<(), Error> {
        let drafts = self.open()?;
        for draft in &drafts {
            let mut out = BufWriter::new(draft.file());
            write(&mut out).and_then(|()| out.flush()).writing(draft.destination())?;
        }
        commit(drafts)
    }
}

/// Puts every draft in place of its destination. After an error, none is.
pub(crate) fn commit(drafts: Vec<Draft>) -> Result<(), Error> {
    if drafts.is_empty() {
        return Ok(());
    }
    // This is the slow part, so a signal may still end it.
    sync::drafts(&drafts)?;
    let _signals = signals::defer();
    let destinations: Vec<_> = drafts.iter().map(|draft| draft.destination().to_owned()).collect();
    let transaction = Transaction::new(recovery::lock_recovered(&destinations)?);
    transaction.commit(drafts)
}

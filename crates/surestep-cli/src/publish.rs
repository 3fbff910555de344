//! Replaces files all together: each is written aside and synced, and only then are they renamed.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use atomic_write_file::AtomicWriteFile;
use positioned_io::{RandomAccessFile, WriteAt};

use crate::failure::Failure;

/// The usual limit of 255, less what a file's name gains for the moment before it is renamed.
const MAX_NAME_BYTES: usize = 247;
const SYNC_INTERVAL: Duration = Duration::from_millis(50);

/// Output files that can be replaced, with links resolved.
pub(crate) struct Destinations(Vec<PathBuf>);

impl Destinations {
    /// Finds what would stop a rename, before any work is done.
    pub(crate) fn check<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let (mut resolved, mut seen) = (Vec::new(), std::collections::HashSet::new());
        for path in paths {
            let real = resolve(path).with_context(|| cannot_write(path))?;
            let is_short = real.file_name().is_none_or(|name| name.len() <= MAX_NAME_BYTES);
            ensure!(is_short, "{}: its name is longer than {MAX_NAME_BYTES} bytes", cannot_write(path));
            ensure!(seen.insert(real.clone()), "two outputs go to {}", path.display());
            resolved.push(real);
        }
        Ok(Self(resolved))
    }

    /// Refuses files of these sizes unless their disks have room for them beside what they replace.
    pub(crate) fn admit(&self, sizes: impl IntoIterator<Item = u64>) -> Result<(), Failure> {
        let mut disks = HashMap::new();
        for (path, size) in self.0.iter().zip(sizes) {
            let folder = path.parent().unwrap_or(path);
            let disk = fs4::statvfs(folder).with_context(|| cannot_write(path))?;
            // Folders on one disk are told by its size. A disk that reports none may have any.
            let needed: &mut u64 = disks.entry(disk.total_space()).or_default();
            *needed = needed.saturating_add(size);
            if let (free, 1..) = (disk.available_space(), disk.total_space())
                && *needed > free
            {
                let folder = folder.display();
                return Err(Failure::refused(anyhow!("the outputs take {needed} bytes, but {folder} has {free} free")));
            }
        }
        Ok(())
    }

    pub(crate) fn open(self) -> Result<Vec<Aside>> {
        self.0.into_iter().map(|path| Aside::open(&path).with_context(|| cannot_write(&path))).collect()
    }

    /// Calls `write` with each file's position. If any call fails, no file changes.
    pub(crate) fn publish(self, write: impl Fn(usize, &mut BufWriter<&File>) -> io::Result<()>) -> Result<()> {
        let files = self.open()?;
        for (position, Aside { file, path, .. }) in files.iter().enumerate() {
            let mut out = BufWriter::new(file.as_file());
            write(position, &mut out).and_then(|()| out.flush()).with_context(|| cannot_write(path))?;
        }
        commit(files)
    }
}

/// The next contents of a file. On Linux it has no name, so even a killed process leaves nothing of it.
pub(crate) struct Aside {
    file: AtomicWriteFile,
    /// The same file, for several threads to write.
    shared: RandomAccessFile,
    path: PathBuf,
}

impl Aside {
    fn open(path: &Path) -> io::Result<Self> {
        let file = AtomicWriteFile::open(path)?;
        Ok(Self { shared: RandomAccessFile::try_new(file.as_file().try_clone()?)?, file, path: path.into() })
    }

    pub(crate) fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let outcome = (&self.shared).write_all_at(offset, bytes);
        outcome.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", cannot_write(&self.path))))
    }
}

/// Does `work` while another thread keeps sending what it writes to the disk, so that the two overlap.
pub(crate) fn syncing(files: &[Aside], work: impl FnOnce() -> Result<(), Failure>) -> Result<(), Failure> {
    let (running, ended) = mpsc::channel::<()>();
    let sync = move || {
        while ended.recv_timeout(SYNC_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            sync_all(files)?;
        }
        anyhow::Ok(())
    };
    thread::scope(|scope| {
        let syncer = thread::Builder::new().spawn_scoped(scope, sync)?;
        let outcome = work();
        drop(running);
        // The system reports a failed write to one sync only.
        outcome.and(syncer.join().expect("syncing does not panic").map_err(Failure::from))
    })
}

fn sync_all(files: &[Aside]) -> Result<()> {
    files.iter().try_for_each(|Aside { file, path, .. }| file.sync_all().with_context(|| cannot_write(path)))
}

/// Gives each file its name, once all are on disk.
pub(crate) fn commit(files: Vec<Aside>) -> Result<()> {
    sync_all(&files)?;
    files.into_iter().enumerate().try_for_each(|(done, Aside { file, path, .. })| {
        file.commit().with_context(|| format!("cannot replace {}, after {done} other outputs", path.display()))
    })
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn resolve(path: &Path) -> Result<PathBuf> {
    match fs::metadata(path) {
        Ok(existing) => {
            ensure!(existing.is_file(), "it is not a regular file");
            ensure!(!existing.permissions().readonly(), "it is read-only");
            Ok(path.canonicalize()?)
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            ensure!(!path.is_symlink(), "it is a link to nothing");
            let absolute = std::path::absolute(path)?;
            let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
            let (Some(folder), Some(name), false) = (absolute.parent(), path.file_name(), names_folder) else {
                bail!("it names no file")
            };
            Ok(folder.canonicalize()?.join(name))
        }
        Err(error) => Err(error.into()),
    }
}

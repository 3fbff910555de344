//! The hidden folder `.NAME.ss-txn`, which stands beside a file while it is being replaced, and its lock.
//!
//! The system drops a lock when its holder dies. So whoever takes the lock and finds a journal has found a crash.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use same_file::Handle;

use super::error::{Cause, Error, Writing};
use super::paths::{folder_of, remove_draft};
use super::signals;

const SUFFIX: &str = ".ss-txn";
/// The usual limit of 255, less what the sidecar's name adds.
pub(super) const MAX_NAME_BYTES: usize = 255 - 1 - SUFFIX.len();
const RETRY_INTERVAL: Duration = Duration::from_millis(5);

// What a sidecar may hold.
const LOCK: &str = "lock";
/// The start of a draft's name, on a file system where it needs one.
const DRAFT: &str = "draft-";
/// The next contents, until they are renamed into place.
pub(super) const NEW: &str = "new";
/// The previous contents, until the whole set is in place.
pub(super) const OLD: &str = "old";
pub(super) const JOURNAL: &str = "journal";
/// The journal while it is being written.
pub(super) const PARTIAL_JOURNAL: &str = "journal.part";
/// An empty file, present in the leader's sidecar while the set may be part old and part new.
pub(super) const PENDING: &str = "pending";

pub(super) fn path_beside(file: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(file.file_name().unwrap_or_default());
    name.push(SUFFIX);
    file.with_file_name(name)
}

/// A sidecar whose lock this process holds. Dropping it removes the folder, if that is empty.
pub(super) struct Sidecar {
    /// The file that it stands beside.
    pub(super) file: PathBuf,
    folder: PathBuf,
    lock: Option<Handle>,
}

impl Sidecar {
    /// Creates the sidecar if need be, and waits for its lock.
    pub(super) fn lock(file: &Path) -> Result<Self, Error> {
        Self::lock_after(file, &[])
    }

    /// Locks in the order of the paths, so that no two commands wait for each other.
    pub(super) fn lock_all(files: &[PathBuf]) -> Result<Vec<Self>, Error> {
        let mut files = files.to_vec();
        files.sort();
        let mut sidecars = Vec::new();
        for file in &files {
            sidecars.push(Self::lock_after(file, &sidecars)?);
        }
        Ok(sidecars)
    }

    fn lock_after(file: &Path, held: &[Self]) -> Result<Self, Error> {
        let mut sidecar = Self { file: file.into(), folder: path_beside(file), lock: None };
        loop {
            if signals::has_arrived() {
                return Err(Cause::Interrupted).writing(file);
            }
            let Some(lock) = sidecar.open_lock().writing(file)? else { continue };
            if try_lock(lock.as_file()).writing(file)? {
                // The last holder removes the lock file, perhaps after it was opened here.
                if Handle::from_path(sidecar.path(LOCK)).is_ok_and(|current| current == lock) {
                    sidecar.lock = Some(lock);
                    sidecar.remove_dead_drafts();
                    return Ok(sidecar);
                }
            } else if held.iter().any(|other| other.lock.as_ref() == Some(&lock)) {
                // Two paths lead here, such as `a` and `A` where case does not matter.
                return Err(Error::Twice(file.into()));
            }
            thread::sleep(RETRY_INTERVAL);
        }
    }

    /// `None` if another command removed the folder meanwhile.
    fn open_lock(&self) -> Result<Option<Handle>, Cause> {
        let (mut builder, mut options) = (DirBuilder::new(), File::options());
        builder.recursive(false);
        options.read(true).write(true).create(true);
        #[cfg(unix)]
        {
            use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
            builder.mode(0o755);
            options.custom_flags(libc::O_NOFOLLOW);
        }
        if let Err(error) = builder.create(&self.folder)
            && error.kind() != ErrorKind::AlreadyExists
        {
            return Err(error.into());
        }
        let open = || -> Result<Handle, Cause> {
            if !is_trusted(&self.folder)? {
                return Err(Cause::ForeignSidecar(self.folder.clone()));
            }
            Ok(Handle::from_file(options.open(self.path(LOCK))?)?)
        };
        match open() {
            Err(Cause::System(error)) if error.kind() == ErrorKind::NotFound => Ok(None),
            other => other.map(Some),
        }
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub(super) fn has(&self, name: &str) -> io::Result<bool> {
        self.path(name).try_exists()
    }

    /// It need not exist.
    pub(super) fn remove(&self, name: &str) -> io::Result<()> {
        match fs::remove_file(self.path(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            other => other,
        }
    }

    /// Syncs the names in the sidecar.
    pub(super) fn sync(&self) -> io::Result<()> {
        sync_folder(&self.folder)
    }

    /// Syncs the name of the file, and that of the sidecar itself.
    pub(super) fn sync_parent(&self) -> io::Result<()> {
        sync_folder(folder_of(&self.file))
    }

    /// Creates a file that outlives this lock. A lock of its own tells other commands that it is still in use.
    pub(super) fn create_draft(&self, options: &mut fs::OpenOptions) -> io::Result<(File, PathBuf)> {
        let path = self.path(&format!("{DRAFT}{:016x}", fastrand::u64(..)));
        let file = options.create_new(true).open(&path)?;
        try_lock(&file).inspect_err(|_| remove_draft(&path))?;
        Ok((file, path))
    }

    /// Only frees space, so a draft that cannot be removed is left.
    fn remove_dead_drafts(&self) {
        let Ok(entries) = fs::read_dir(&self.folder) else { return };
        for entry in entries.flatten() {
            let is_draft = entry.file_name().to_string_lossy().starts_with(DRAFT)
                && entry.file_type().is_ok_and(|kind| kind.is_file());
            if is_draft && File::options().write(true).open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
                _ = fs::remove_file(entry.path());
            }
        }
    }
}

impl Drop for Sidecar {
    fn drop(&mut self) {
        // The name goes while the lock is still held, and the folder only after: NFS keeps a name for an open file.
        if self.lock.is_some() {
            _ = self.remove(LOCK);
            self.lock = None;
        }
        _ = fs::remove_dir(&self.folder);
    }
}

/// Syncs the names in a folder. Windows has no such call, and NTFS logs changes to names in their order.
fn sync_folder(path: &Path) -> io::Result<()> {
    if !cfg!(unix) {
        return Ok(());
    }
    match File::open(path)?.sync_all() {
        // Some network file systems have none either.
        Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(()),
        other => other,
    }
}

/// False if another holds the lock.
fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        // Some cluster file systems are mounted without locks. There, commands must not overlap.
        Err(TryLockError::Error(error)) if error.kind() == ErrorKind::Unsupported => Ok(true),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Whether the sidecar's maker could have replaced the file anyway. In a sticky folder such as `/tmp`, anyone can make
/// a sidecar, and recovering from theirs would put their `old` in place of this user's file.
fn is_trusted(sidecar: &Path) -> io::Result<bool> {
    let own = fs::symlink_metadata(sidecar)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        const STICKY: u32 = 0o1000;
        let parent = folder_of(sidecar).metadata()?;
        if parent.mode() & STICKY != 0 && ![parent.uid(), rustix::process::geteuid().as_raw()].contains(&own.uid()) {
            return Ok(false);
        }
    }
    Ok(own.is_dir())
}

//! Whether an output may go to a path.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::error::Cause;
use super::{access, paths, sidecar};

/// The file that writing to `path` would replace or create.
pub(super) fn destination(path: &Path) -> Result<PathBuf, Cause> {
    let resolved = paths::resolve(path)?;
    if resolved.is_descriptor {
        return Err(Cause::Descriptor);
    }
    if path.is_symlink() && !resolved.path.exists() {
        return Err(Cause::DanglingLink);
    }
    if resolved.path.file_name().is_some_and(|name| name.len() > sidecar::MAX_NAME_BYTES) {
        return Err(Cause::LongName { limit: sidecar::MAX_NAME_BYTES });
    }
    check_replaceable(&resolved.path)?;
    Ok(resolved.path)
}

/// Whether there is a file at `path`. It is an error if that file should not or cannot be replaced.
pub(super) fn check_replaceable(path: &Path) -> Result<bool, Cause> {
    let existing = match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        other => Some(other?),
    };
    if let Some(existing) = &existing {
        if !existing.is_file() {
            return Err(Cause::NotRegular);
        }
        if existing.permissions().readonly() {
            return Err(Cause::ReadOnly);
        }
        access::check_writable(path)?;
    }
    #[cfg(target_os = "linux")]
    check_renameable(path)?;
    Ok(existing.is_some())
}

/// A rename would find these too, but only once all the work is done. On an old kernel, it has to.
#[cfg(target_os = "linux")]
fn check_renameable(path: &Path) -> Result<(), Cause> {
    use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};

    let has = |path: &Path, attribute| {
        statx(CWD, path, AtFlags::empty(), StatxFlags::empty()).is_ok_and(|it| it.stx_attributes.contains(attribute))
    };
    if has(path, StatxAttributes::MOUNT_ROOT) {
        return Err(Cause::MountPoint);
    }
    if has(path, StatxAttributes::APPEND) || has(paths::folder_of(path), StatxAttributes::APPEND) {
        return Err(Cause::AppendOnly);
    }
    Ok(())
}

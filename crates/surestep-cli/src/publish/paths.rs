//! Which file a path leads to.

use std::fs;
use std::path::{self, Path, PathBuf};

use super::error::Cause;

/// As on Linux.
const MAX_LINKS: usize = 40;

pub(super) struct Resolved {
    /// Absolute, and with no link in it. Its folder exists, though the file may not.
    pub(super) path: PathBuf,
    /// It was reached through an open descriptor, as `/dev/stdout` is when the shell sends that to a file.
    pub(super) is_descriptor: bool,
}

/// Follows one link at a time, since `canonicalize` hides descriptors and needs the file to exist.
pub(super) fn resolve(path: &Path) -> Result<Resolved, Cause> {
    let (mut path, mut is_descriptor) = (path.to_owned(), false);
    for _ in 0..=MAX_LINKS {
        // `file_name` overlooks a `/` or `/.` at the end, which makes it the name of a folder.
        let text = path.as_os_str().as_encoded_bytes();
        let Some(name) = path.file_name().filter(|name| text.ends_with(name.as_encoded_bytes())) else {
            return Err(if path.is_dir() { Cause::NotRegular } else { Cause::NoName });
        };
        let folder = folder_of(&path::absolute(&path)?).canonicalize()?;
        is_descriptor |= folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"));
        path = folder.join(name);
        if !path.is_symlink() {
            return Ok(Resolved { path, is_descriptor });
        }
        path = folder.join(fs::read_link(&path)?);
    }
    Err(Cause::LinkLoop)
}

/// The folder that holds an absolute path.
pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Removes a named draft, and its sidecar if nothing else is there. What is left, the next command removes.
pub(super) fn remove_draft(path: &Path) {
    _ = fs::remove_file(path);
    _ = fs::remove_dir(folder_of(path));
}

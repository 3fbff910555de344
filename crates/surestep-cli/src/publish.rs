//! Replaces files all together: each is written aside and synced, and only then are they renamed.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempPath;

/// Output files that can be replaced, with links resolved.
pub(crate) struct Destinations(Vec<PathBuf>);

impl Destinations {
    /// Finds what would stop a rename, before any work is done.
    pub(crate) fn check<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let (mut resolved, mut seen) = (Vec::new(), std::collections::HashSet::new());
        for path in paths {
            let real = resolve(path).with_context(|| format!("cannot write {}", path.display()))?;
            ensure!(seen.insert(real.clone()), "two outputs go to {}", path.display());
            resolved.push(real);
        }
        Ok(Self(resolved))
    }

    /// Calls `write` with each file's position. If any call fails, no file changes.
    pub(crate) fn publish(self, write: impl Fn(usize, &mut BufWriter<&File>) -> io::Result<()>) -> Result<()> {
        let stage = |(position, path): (usize, &PathBuf)| {
            write_aside(path, |out| write(position, out)).with_context(|| format!("cannot write {}", path.display()))
        };
        let staged = self.0.iter().enumerate().map(stage).collect::<Result<Vec<_>>>()?;
        for (done, (aside, path)) in staged.into_iter().zip(&self.0).enumerate() {
            aside
                .persist(path)
                .with_context(|| format!("cannot replace {}, after {done} other outputs", path.display()))?;
        }
        Ok(())
    }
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

fn write_aside(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> io::Result<TempPath> {
    // Made like any new file, so that the umask decides who may read it.
    let aside = tempfile::Builder::new()
        .prefix(".surestep-")
        .make_in(path.parent().unwrap_or(path), |path| File::create_new(path))?;
    if let Ok(existing) = fs::metadata(path) {
        aside.as_file().set_permissions(existing.permissions())?;
    }
    let mut out = BufWriter::with_capacity(1 << 18, aside.as_file());
    write(&mut out)?;
    out.flush()?;
    drop(out);
    aside.as_file().sync_all()?;
    Ok(aside.into_temp_path())
}

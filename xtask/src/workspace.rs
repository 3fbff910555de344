//! The workspace as Cargo sees it.

use anyhow::Result;
use cargo_metadata::{MetadataCommand, Package};
use xshell::Shell;

/// The packages that users get, as crates or as a wheel.
pub(crate) fn shipped(shell: &Shell) -> Result<Vec<Package>> {
    let metadata = MetadataCommand::new().current_dir(shell.current_dir()).no_deps().exec()?;
    let (folder, mut packages) = (metadata.workspace_root.join("crates"), metadata.packages);
    packages.retain(|package| package.manifest_path.starts_with(&folder));
    Ok(packages)
}

/// The packages that users get as crates.
pub(crate) fn published(shell: &Shell) -> Result<Vec<Package>> {
    let mut packages = shipped(shell)?;
    packages.retain(|package| package.publish.is_none());
    Ok(packages)
}

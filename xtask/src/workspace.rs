//! The workspace as Cargo sees it.

use anyhow::Result;
use cargo_metadata::{MetadataCommand, Package};
use xshell::Shell;

/// The packages that users get.
pub(crate) fn published(shell: &Shell) -> Result<Vec<Package>> {
    let mut packages = MetadataCommand::new().current_dir(shell.current_dir()).no_deps().exec()?.packages;
    packages.retain(|package| package.publish.is_none());
    Ok(packages)
}

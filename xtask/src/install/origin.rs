//! The two ways in which the crates reach a user, each made in a scratch folder from the working tree.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::Package;
use xshell::{Shell, cmd};

pub(super) enum Origin {
    /// A repository's URL.
    Git(String),
    /// The folder in which the output of `cargo package` is unpacked.
    Packages(PathBuf),
}

impl Origin {
    pub(super) fn git(shell: &Shell, _: &[Package], scratch: &Path) -> Result<Self> {
        let repository = scratch.join("surestep.git");
        cmd!(shell, "git init --quiet --bare {repository}").run()?;
        let git = || cmd!(shell, "git --git-dir {repository} --work-tree . -c user.name=xtask -c user.email=xtask");
        git().args(["add", "--all"]).run()?;
        git().args(["commit", "--quiet", "--no-gpg-sign", "--message", "Snapshot"]).run()?;
        Ok(Self::Git(format!("file://{}", repository.display())))
    }

    /// Every project under `scratch` then finds the packages where it would look for them in the registry.
    pub(super) fn packages(shell: &Shell, packages: &[Package], scratch: &Path) -> Result<Self> {
        let selection = packages.iter().flat_map(|package| ["--package", &package.name]);
        cmd!(shell, "cargo package --quiet --allow-dirty --no-verify --target-dir {scratch} {selection...}").run()?;
        let mut patches = "[patch.crates-io]\n".to_owned();
        for package in packages {
            let folder = folder_name(package);
            cmd!(shell, "tar -xzf {scratch}/package/{folder}.crate -C {scratch}").run()?;
            patches += &format!("{} = {{ path = '{}' }}\n", package.name, scratch.join(folder).display());
        }
        shell.write_file(scratch.join(".cargo/config.toml"), patches)?;
        Ok(Self::Packages(scratch.to_owned()))
    }

    /// The value of the package's line under `[dependencies]`.
    pub(super) fn dependency(&self, package: &Package) -> String {
        match self {
            Self::Git(url) => format!("{{ git = '{url}' }}"),
            Self::Packages(_) => format!("'{}'", package.version),
        }
    }

    pub(super) fn install_arguments(&self, package: &Package) -> Vec<String> {
        match self {
            Self::Git(url) => vec!["--git".into(), url.clone(), package.name.to_string()],
            Self::Packages(root) => vec!["--path".into(), root.join(folder_name(package)).display().to_string()],
        }
    }
}

fn folder_name(package: &Package) -> String {
    format!("{}-{}", package.name, package.version)
}

//! Files that hold several named arrays. Opening one reads only its list of members.

mod npz;
mod npz_output;
mod safetensors;
mod zipped;

use std::path::Path;

use anyhow::{Context, Result};
use indicatif::ProgressBar;

pub(crate) use self::npz::Npz;
pub(crate) use self::npz_output::NpzOutput;
use self::safetensors::Safetensors;
use crate::array_file::ArrayFile;

/// How many members a message lists.
const LISTED: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Npz,
    Safetensors,
}

impl Format {
    /// Goes by the extension.
    pub(crate) fn of(path: impl AsRef<Path>) -> Option<Self> {
        match path.as_ref().extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "npz" => Some(Self::Npz),
            "safetensors" => Some(Self::Safetensors),
            _ => None,
        }
    }
}

pub(crate) enum Archive {
    Npz(Npz),
    Safetensors(Safetensors),
}

impl Archive {
    pub(crate) fn open(path: &Path, format: Format) -> Result<Self> {
        let file = crate::open::regular(path)?;
        Ok(match format {
            Format::Npz => Self::Npz(Npz::open(file)?),
            Format::Safetensors => Self::Safetensors(Safetensors::open(file)?),
        })
    }

    /// The names of its members, sorted.
    pub(crate) fn names(&self) -> Vec<&str> {
        match self {
            Self::Npz(archive) => archive.names().collect(),
            Self::Safetensors(archive) => archive.names().collect(),
        }
    }

    /// Says what it holds, for a message.
    pub(crate) fn contents(&self) -> String {
        let names = self.names();
        let listed = names.iter().take(LISTED).map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
        match names.len() {
            0 => "it is empty".into(),
            1..=LISTED => format!("it holds {listed}"),
            count => format!("it holds {listed} and {} more", count - LISTED),
        }
    }

    /// `progress` counts the bytes that are read.
    pub(crate) fn array(&self, name: &str, progress: &ProgressBar) -> Result<ArrayFile> {
        let array = match self {
            Self::Npz(archive) => archive.array(name, progress)?,
            Self::Safetensors(archive) => archive.array(name, progress)?,
        };
        array.with_context(|| format!("it has no member {name:?}; {}", self.contents()))
    }
}

//! The program and its rules, as commands take them.

use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use surestep::pointwise::{self, MAX_TEXT_BYTES, Rules, Storage};

use crate::name;
use crate::text::Text;

#[derive(clap::Args)]
pub(crate) struct Source {
    /// The program itself, instead of a file.
    #[arg(short = 'e', long = "expression", value_name = "TEXT", allow_hyphen_values = true)]
    expression: Option<String>,
    /// When NaN and infinity refuse the step.
    #[arg(long, value_enum, default_value = "refuse")]
    nonfinite: Nonfinite,
    /// Which operations the program may use.
    #[arg(long, value_enum, default_value = "portable")]
    profile: Profile,
}

#[derive(Clone, Copy, ValueEnum)]
enum Nonfinite {
    /// If an output is, or was computed from, NaN, infinity or an integer overflow.
    Refuse,
    /// If an output is NaN or infinite.
    Outputs,
    /// Never.
    Allow,
}

#[derive(Clone, Copy, ValueEnum)]
enum Profile {
    /// All of them.
    Portable,
    /// Only + - * /, negation, square, reciprocal and sqrt.
    Exact,
}

impl Source {
    pub(crate) fn is_inline(&self) -> bool {
        self.expression.is_some()
    }

    /// The text after `-e`, or else that of `file`.
    pub(crate) fn text(&self, file: Option<&Path>) -> Result<String> {
        match (&self.expression, file) {
            (Some(text), None) => Ok(text.clone()),
            (None, Some(path)) => read(path).with_context(|| format!("cannot read the program {}", path.display())),
            _ => bail!("give either a program file or -e TEXT"),
        }
    }

    pub(crate) fn rules(&self) -> Rules {
        let nonfinite = match self.nonfinite {
            Nonfinite::Refuse => pointwise::Nonfinite::Refuse,
            Nonfinite::Outputs => pointwise::Nonfinite::Outputs,
            Nonfinite::Allow => pointwise::Nonfinite::Allow,
        };
        let profile = match self.profile {
            Profile::Portable => pointwise::Profile::Portable,
            Profile::Exact => pointwise::Profile::Exact,
        };
        Rules { nonfinite, profile }
    }
}

fn read(path: &Path) -> Result<String> {
    let mut text = String::new();
    Text::open(path, MAX_TEXT_BYTES as u64, "UTF-8")?.read_rest(&mut text)?;
    Ok(text)
}

/// A type, by its name in NumPy.
fn storage_named(name: &str) -> Result<Storage> {
    let names = || Storage::ALL.iter().map(|storage| storage.name()).collect::<Vec<_>>().join(", ");
    Storage::ALL
        .iter()
        .copied()
        .find(|storage| storage.name() == name)
        .with_context(|| format!("the types are {}", names()))
}

/// Reads `[NAME=]TYPE`, and normalizes the name.
pub(crate) fn typed_name(text: &str) -> Result<(Option<String>, Storage)> {
    let (name, kind) = name::optional(text);
    Ok((name, storage_named(kind)?))
}

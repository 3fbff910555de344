//! Where the outputs of a step go: each to a `.npy` file, or several to one `.npz`.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use surestep::pointwise::Program;
use surestep::runtime::{OutputForm, Sink};

use crate::archive::{Format, NpzOutput};
use crate::inputs::Inputs;
use crate::name::leading;
use crate::npy;
use crate::publish::Draft;

/// A file that `--out` asks for.
pub(crate) struct OutputFile {
    pub(crate) path: PathBuf,
    /// Normalized. Only an archive has several.
    pub(crate) names: Vec<String>,
    is_archive: bool,
}

/// Reads the values of `--out`. Those that name the same archive add to it.
pub(crate) fn parse(options: &[String], program: &Program) -> Result<Vec<OutputFile>> {
    let (mut files, mut archives, mut members) = (Vec::<OutputFile>::new(), HashMap::new(), HashSet::new());
    for option in options {
        let (names, path) = names_and_path(option, program)?;
        match Format::of(path) {
            Some(Format::Safetensors) => bail!("cannot write {path}: outputs go to .npy or .npz files"),
            Some(Format::Npz) => {
                let index = *archives.entry(path).or_insert(files.len());
                if index == files.len() {
                    files.push(OutputFile { path: path.into(), names: vec![], is_archive: true });
                }
                for name in names {
                    if members.insert((index, name.clone())) {
                        files[index].names.push(name);
                    }
                }
            }
            None => {
                ensure!(names.len() == 1, "{path} can hold one array; several go to a .npz file");
                files.push(OutputFile { path: path.into(), names, is_archive: false });
            }
        }
    }
    Ok(files)
}

fn names_and_path<'a>(option: &'a str, program: &Program) -> Result<(Vec<String>, &'a str)> {
    let (mut names, mut text) = (vec![], option);
    while let Some(next) = leading(text, &[',', '=']) {
        // The path of an archive may have a `=` too.
        if !next.is_certain && program.slot(&next.name).is_none() && Format::of(option).is_some() {
            break;
        }
        names.push(next.name);
        text = next.rest;
        match next.end {
            '=' if text.is_empty() => break,
            '=' => return Ok((names, text)),
            _ => {}
        }
    }
    Format::of(option).with_context(|| format!("expected NAME=FILE.npy or FILE.npz after --out, not {option:?}"))?;
    let assigned = program.slots().iter().filter(|slot| slot.is_assigned());
    Ok((assigned.map(|slot| slot.name().into()).collect(), option))
}

/// A `.npy` file, alone or inside an archive.
#[derive(Clone, Copy)]
struct Place {
    /// Among the output files.
    file: usize,
    start: u64,
}

struct PlacedOutput {
    header: Vec<u8>,
    places: Vec<Place>,
}

/// The place of every output in every file.
pub(crate) struct Layout<'a> {
    /// In the step's order.
    outputs: Vec<PlacedOutput>,
    /// For each file, the most bytes that it takes.
    pub(crate) sizes: Vec<u64>,
    /// For each file that is an archive.
    archives: Vec<Option<NpzOutput<'a>>>,
}

impl<'a> Layout<'a> {
    /// `forms` are the step's streamed outputs.
    pub(crate) fn new(files: &'a [OutputFile], forms: &[OutputForm<'_>], inputs: &'a Inputs) -> Result<Self> {
        let mut layout = Self { outputs: vec![], sizes: vec![], archives: vec![] };
        let mut by_name = HashMap::new();
        for (output, &form) in forms.iter().enumerate() {
            let header = npy::header(form)?;
            by_name.insert(form.name, (output, form.bytes().saturating_add(header.len() as u64)));
            layout.outputs.push(PlacedOutput { header, places: vec![] });
        }
        for (file, OutputFile { path, names, is_archive }) in files.iter().enumerate() {
            let lengths: Vec<_> = names.iter().map(|name| (name.as_str(), by_name[name.as_str()].1)).collect();
            let archive = if *is_archive { Some(lay_out_archive(path, &lengths, inputs)?) } else { None };
            let (starts, size) = match &archive {
                Some(archive) => (archive.starts().collect(), archive.bytes),
                None => (vec![0], lengths[0].1),
            };
            for (name, start) in names.iter().zip(starts) {
                layout.outputs[by_name[name.as_str()].0].places.push(Place { file, start });
            }
            layout.sizes.push(size);
            layout.archives.push(archive);
        }
        Ok(layout)
    }

    /// Writes the headers, and gives a sink for each output. `progress` counts the bytes that those are given.
    pub(crate) fn begin<'d>(&self, drafts: &'d [Draft], progress: &'d ProgressBar) -> Result<Vec<FileSink<'d>>> {
        let mut sinks = Vec::new();
        for PlacedOutput { header, places } in &self.outputs {
            for place in places {
                drafts[place.file].write_at(place.start, header)?;
            }
            sinks.push(FileSink { drafts, places: places.clone(), header_len: header.len() as u64, progress });
        }
        Ok(sinks)
    }

    /// Completes the drafts once the step has passed.
    pub(crate) fn finish(&self, drafts: &[Draft]) -> Result<()> {
        for (archive, draft) in self.archives.iter().zip(drafts) {
            if let Some(archive) = archive {
                archive.finish(draft)?;
            }
        }
        Ok(())
    }
}

fn lay_out_archive<'a>(path: &Path, lengths: &[(&'a str, u64)], inputs: &'a Inputs) -> Result<NpzOutput<'a>> {
    NpzOutput::lay_out(lengths, inputs.npz_at(path)).with_context(|| format!("cannot write {}", path.display()))
}

/// The files that take one of a step's outputs.
pub(crate) struct FileSink<'a> {
    drafts: &'a [Draft],
    places: Vec<Place>,
    header_len: u64,
    progress: &'a ProgressBar,
}

impl Sink for FileSink<'_> {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.progress.inc(bytes.len() as u64);
        for place in &self.places {
            self.drafts[place.file].write_at(place.start + self.header_len + offset, bytes)?;
        }
        Ok(())
    }
}

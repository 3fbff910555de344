//! Writes a `.npz` file whose members are filled in any order.
//!
//! Members are stored, so each has a known place before the step runs. The step writes them there. Afterwards they are
//! read back through the zip writer, which adds their headers and checksums around them.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, Seek, SeekFrom, Write};

use anyhow::{Result, ensure};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::npz::Npz;
use crate::publish::Draft;

const PIECE: usize = 1 << 17;
/// As the elements of a `.npy` file are aligned.
const ALIGNMENT: u16 = 64;
/// More than the two headers of a member take, apart from its name.
const HEADER_BYTES: u64 = 256;
/// No disk is this large, and sums of a few such sizes do not overflow.
const MAX_BYTES: u64 = 1 << 60;

struct Member<'a> {
    name: &'a str,
    start: u64,
    len: u64,
}

pub(crate) struct NpzOutput<'a> {
    members: Vec<Member<'a>>,
    /// The archive that this one replaces, if it is also an input.
    previous: Option<&'a Npz>,
    /// The members of `previous` that no output replaces.
    kept: Vec<&'a str>,
    /// The most that the file takes.
    pub(crate) bytes: u64,
}

impl<'a> NpzOutput<'a> {
    /// Finds a place for each `.npy` file, which is given by its array's name and its length.
    pub(crate) fn lay_out(files: &[(&'a str, u64)], previous: Option<&'a Npz>) -> Result<Self> {
        let cursor = Cursor::new(None);
        let (mut zip, mut members) = (ZipWriter::new(&cursor), Vec::new());
        for &(name, len) in files {
            start_member(&mut zip, name)?;
            let start = cursor.position.get();
            cursor.position.set(start.saturating_add(len).min(MAX_BYTES).max(start));
            members.push(Member { name, start, len });
        }
        zip.finish()?;

        let replaced: HashSet<_> = files.iter().map(|&(name, _)| name).collect();
        let (mut bytes, mut kept) = (cursor.position.get(), Vec::new());
        if let Some(previous) = previous {
            for name in previous.names().filter(|name| !replaced.contains(name)) {
                let len = previous.with_member(name, |member| Ok(member.compressed_size()))?.unwrap_or(0);
                bytes = bytes.saturating_add(len + HEADER_BYTES + 2 * name.len() as u64);
                kept.push(name);
            }
        }
        Ok(Self { members, previous, kept, bytes })
    }

    /// Where each `.npy` file is to be written.
    pub(crate) fn starts(&self) -> impl Iterator<Item = u64> {
        self.members.iter().map(|member| member.start)
    }

    /// Makes an archive of a draft in which every member has been written.
    pub(crate) fn finish(&self, draft: &Draft) -> Result<()> {
        let cursor = Cursor::new(Some(draft));
        let mut zip = ZipWriter::new(&cursor);
        let mut outcome = self.add_members(&mut zip, &cursor, draft);
        // A zip writer that is dropped finishes itself, and would print a second error.
        cursor.is_writing.set(outcome.is_ok());
        if outcome.is_ok() {
            outcome = zip.finish().map(drop).map_err(Into::into);
        }
        outcome
    }

    fn add_members(&self, zip: &mut ZipWriter<&Cursor<'_>>, cursor: &Cursor<'_>, draft: &Draft) -> Result<()> {
        let mut buffer = vec![0; PIECE];
        for &Member { name, start, len } in &self.members {
            start_member(zip, name)?;
            ensure!(cursor.position.get() == start, "the header of member {name:?} has changed its size");
            cursor.is_writing.set(false);
            for offset in (0..len).step_by(PIECE) {
                let piece = &mut buffer[..(len - offset).min(PIECE as u64) as usize];
                draft.read_at(start + offset, piece)?;
                zip.write_all(piece)?;
            }
            cursor.is_writing.set(true);
        }
        if let Some(previous) = self.previous {
            for name in &self.kept {
                previous.with_member(name, |member| Ok(zip.raw_copy_file(member)?))?;
            }
        }
        Ok(())
    }
}

fn start_member(zip: &mut ZipWriter<&Cursor<'_>>, name: &str) -> Result<()> {
    // Like NumPy's, every member has zip64 sizes.
    let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored).large_file(true);
    Ok(zip.start_file(format!("{name}.npy"), options.with_alignment(ALIGNMENT))?)
}

/// A position in a draft, which can also pass over bytes instead of writing them.
struct Cursor<'a> {
    /// `None` if the file is only being measured.
    draft: Option<&'a Draft>,
    position: Cell<u64>,
    is_writing: Cell<bool>,
}

impl<'a> Cursor<'a> {
    fn new(draft: Option<&'a Draft>) -> Self {
        Self { draft, position: Cell::new(0), is_writing: Cell::new(true) }
    }
}

impl Write for &Cursor<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(draft) = self.draft.filter(|_| self.is_writing.get()) {
            draft.write_at(self.position.get(), bytes).inspect_err(|_| self.is_writing.set(false))?;
        }
        self.position.set(self.position.get() + bytes.len() as u64);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for &Cursor<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.position.set(match target {
            SeekFrom::Start(position) => position,
            // The writer asks for the end only when it is there.
            SeekFrom::Current(offset) | SeekFrom::End(offset) => self.position.get().saturating_add_signed(offset),
        });
        Ok(self.position.get())
    }
}

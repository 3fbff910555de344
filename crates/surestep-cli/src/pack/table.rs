//! A CSV file of buffers, kept cell by cell so that it can be printed again.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use surestep::liveness::Buffer;

use super::cells;
use super::header::Header;

/// How many rows of titles and notes may come before the header.
const TITLE_ROWS: usize = 20;

pub(super) struct Table {
    header: Header,
    /// Each row's line number and cells.
    rows: Vec<(usize, StringRecord)>,
    pub(super) buffers: Vec<Buffer>,
}

/// The rows that are not blank, each with the number of the line on which it starts.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = (usize, StringRecord)> {
    let mut builder = ReaderBuilder::new();
    let reader =
        builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All).from_reader(text.as_bytes());
    // Flexible rows of valid text in memory cannot fail to be read.
    let records = reader.into_records().flatten().filter(|row| row.iter().any(|cell| !cell.is_empty()));
    // The reader's own count is of where it stopped before, which is off after a blank line or a carriage return.
    let (mut line, mut counted) = (1, 0);
    records.map(move |row| {
        let stopped = row.position().map_or(0, |position| position.byte() as usize);
        let start = text.len() - text[stopped..].trim_start_matches(['\r', '\n']).len();
        let passed = &text[std::mem::replace(&mut counted, start)..start];
        line += passed.matches(['\r', '\n']).count() - passed.matches("\r\n").count();
        (line, row)
    })
}

impl Table {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path)?;
        let text = crate::text::decode(&bytes, "CSV in UTF-8")?;
        let under_header = b",;\t".iter().find_map(|&delimiter| {
            let mut rows = rows(&text, delimiter);
            let header = rows.by_ref().take(TITLE_ROWS + 1).find(|(_, row)| Header::is_in(row))?;
            Some((header, rows))
        });
        let ((line, names), rows) = under_header
            .context("it has no header with id, lower, upper and size, separated by commas, semicolons or tabs")?;
        let header = Header::new(&names).with_context(|| format!("line {line}"))?;
        let rows: Vec<_> = rows.collect();
        let (mut buffers, mut lines) = (Vec::with_capacity(rows.len()), HashMap::with_capacity(rows.len()));
        for (line, row) in &rows {
            buffers.push(cells::buffer(&header, row).with_context(|| format!("line {line}"))?);
            if let Some(earlier) = lines.insert(&row[header.id], line) {
                bail!("line {line}: duplicate id {:?}, first used on line {earlier}", &row[header.id]);
            }
        }
        if let (Some((line, row)), [others @ .., last]) = (rows.last(), &buffers[..]) {
            let sum: u128 = others.iter().map(|buffer| u128::from(buffer.size)).sum();
            let is_total =
                row[header.id].to_lowercase().contains("total") && others.len() > 1 && sum == last.size.into();
            ensure!(!is_total, "line {line}: this is a row of totals; remove it, or rename it if it is a buffer");
        }
        Ok(Self { header, rows, buffers })
    }

    pub(super) fn id(&self, buffer: usize) -> &str {
        &self.rows[buffer].1[self.header.id]
    }

    pub(super) fn line(&self, buffer: usize) -> usize {
        self.rows[buffer].0
    }

    pub(super) fn other_columns(&self) -> impl Iterator<Item = &str> {
        self.header.others()
    }

    pub(super) fn write(&self, offsets: &[u64], out: impl Write) -> csv::Result<()> {
        let names = &self.header.names;
        let mut writer = csv::Writer::from_writer(out);
        writer
            .write_record(names.iter().map(String::as_str).chain(self.header.offset.is_none().then_some("offset")))?;
        let offset_column = self.header.offset.unwrap_or(names.len());
        for ((_, row), offset) in self.rows.iter().zip(offsets) {
            let offset = offset.to_string();
            let cell = |column| if column == offset_column { &offset } else { row.get(column).unwrap_or("") };
            writer.write_record((0..names.len().max(offset_column + 1)).map(cell))?;
        }
        Ok(writer.flush()?)
    }
}

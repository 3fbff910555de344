//! A CSV file of buffers, kept cell by cell so that it can be printed again.

use std::fmt::Write as _;
use std::fs;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;
use foldhash::{HashMap, HashMapExt};
use surestep::liveness::Buffer;

use super::cells;
use super::header::Header;
use super::rows::Rows;

/// How many rows of titles and notes may come before the header.
const TITLE_ROWS: usize = 20;

pub(super) struct Table {
    header: Header,
    /// The cells of all rows, end to end.
    cells: StringRecord,
    rows: Vec<Row>,
    pub(super) buffers: Vec<Buffer>,
}

struct Row {
    line: usize,
    /// Its place in `Table::cells`. Blank cells at its end may be missing.
    cells: Range<usize>,
}

impl Table {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path)?;
        let text = crate::text::decode(&bytes, "CSV in UTF-8")?;
        let (header, mut rows) = find_header(&text)?;
        let mut table = Self { header, cells: StringRecord::new(), rows: Vec::new(), buffers: Vec::new() };
        let outcome = table.add_rows(&mut rows);
        // This comes first, since it also makes nonsense of the row's cells.
        if let Some(line) = rows.unclosed_quote() {
            bail!("line {line}: a quote is never closed");
        }
        outcome?;
        table.check_ids()?;
        table.check_no_total()?;
        Ok(table)
    }

    fn add_rows(&mut self, rows: &mut Rows) -> Result<()> {
        while let Some((line, row)) = rows.next() {
            self.buffers.push(cells::buffer(&self.header, row).with_context(|| format!("line {line}"))?);
            let first = self.cells.len();
            self.cells.extend(row);
            self.rows.push(Row { line, cells: first..self.cells.len() });
        }
        Ok(())
    }

    fn check_ids(&self) -> Result<()> {
        let mut lines = HashMap::with_capacity(self.rows.len());
        for (id, line) in (0..self.rows.len()).map(|buffer| (self.id(buffer), self.line(buffer))) {
            if let Some(earlier) = lines.insert(id, line) {
                bail!("line {line}: duplicate id {id:?}, first used on line {earlier}");
            }
        }
        Ok(())
    }

    fn check_no_total(&self) -> Result<()> {
        let [others @ .., last] = &self.buffers[..] else { return Ok(()) };
        let (id, line) = (self.id(others.len()), self.line(others.len()));
        let sum: u128 = others.iter().map(|buffer| u128::from(buffer.size)).sum();
        let is_total = id.to_lowercase().contains("total") && others.len() > 1 && sum == last.size.into();
        ensure!(!is_total, "line {line}: this is a row of totals; remove it, or rename it if it is a buffer");
        Ok(())
    }

    fn cell(&self, buffer: usize, column: usize) -> &str {
        self.rows[buffer].cells.clone().nth(column).map_or("", |cell| &self.cells[cell])
    }

    pub(super) fn id(&self, buffer: usize) -> &str {
        self.cell(buffer, self.header.id)
    }

    pub(super) fn line(&self, buffer: usize) -> usize {
        self.rows[buffer].line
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
        let mut digits = String::new();
        for (buffer, offset) in offsets.iter().enumerate() {
            digits.clear();
            write!(digits, "{offset}").expect("a string takes any text");
            let cell = |column| if column == offset_column { &digits } else { self.cell(buffer, column) };
            writer.write_record((0..names.len().max(offset_column + 1)).map(cell))?;
        }
        Ok(writer.flush()?)
    }
}

/// The header, and the rows under it.
fn find_header(text: &str) -> Result<(Header, Rows<'_>)> {
    for delimiter in *b",;\t" {
        let mut rows = Rows::new(text, delimiter);
        for _ in 0..=TITLE_ROWS {
            if let Some((line, names)) = rows.next().filter(|(_, row)| Header::is_in(row)) {
                return Ok((Header::new(names).with_context(|| format!("line {line}"))?, rows));
            }
        }
    }
    bail!("it has no header with id, lower, upper and size, separated by commas, semicolons or tabs")
}

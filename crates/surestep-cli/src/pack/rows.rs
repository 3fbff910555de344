//! The rows of a CSV text, one at a time.

use std::io::Read;

use csv::{Reader, ReaderBuilder, StringRecord};

pub(super) struct Rows<'a> {
    text: &'a str,
    delimiter: u8,
    reader: Reader<&'a [u8]>,
    raw: StringRecord,
    trimmed: StringRecord,
    /// The line and the byte at which the last row starts.
    line: usize,
    counted: usize,
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a str, delimiter: u8) -> Self {
        let (reader, raw, trimmed) =
            (builder(delimiter).from_reader(text.as_bytes()), StringRecord::new(), StringRecord::new());
        Self { text, delimiter, reader, raw, trimmed, line: 1, counted: 0 }
    }

    /// The next row that is not blank, with its cells trimmed, and the number of the line on which it starts.
    pub(super) fn next(&mut self) -> Option<(usize, &StringRecord)> {
        // Flexible rows of valid text in memory cannot fail to be read.
        while self.reader.read_record(&mut self.raw).ok()? {
            // The reader can trim too, but allocates for each row to do so.
            self.trimmed.clear();
            self.trimmed.extend(self.raw.iter().map(str::trim));
            if !self.trimmed.as_slice().is_empty() {
                return Some((self.count_lines(), &self.trimmed));
            }
        }
        None
    }

    /// The line of the last row, if that runs to the end of the text inside quotes. The reader lets this pass.
    pub(super) fn unclosed_quote(&self) -> Option<usize> {
        // Were the row complete, a letter on the next line would be a second row.
        let probe = self.text.as_bytes()[self.counted..].chain(&b"\nx"[..]);
        builder(self.delimiter).from_reader(probe).byte_records().nth(1).is_none().then_some(self.line)
    }

    /// The reader's own count is of where it stopped before, which is off after a blank line or a carriage return.
    fn count_lines(&mut self) -> usize {
        let bytes = self.text.as_bytes();
        let stopped = self.raw.position().map_or(0, |position| position.byte() as usize);
        let start = stopped + bytes[stopped..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        let ends_line = |&at: &usize| bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'));
        self.line += (std::mem::replace(&mut self.counted, start)..start).filter(ends_line).count();
        self.line
    }
}

fn builder(delimiter: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    builder
}

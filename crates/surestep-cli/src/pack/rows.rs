//! The rows of a CSV text, one at a time.

use csv::{Reader, ReaderBuilder, StringRecord};

pub(super) struct Rows<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    raw: StringRecord,
    trimmed: StringRecord,
    /// The number of the line that holds the byte `counted`.
    line: usize,
    counted: usize,
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a str, delimiter: u8) -> Self {
        let reader =
            ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
        Self { text, reader, raw: StringRecord::new(), trimmed: StringRecord::new(), line: 1, counted: 0 }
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

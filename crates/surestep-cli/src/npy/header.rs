//! The header of a `.npy` file: a Python dictionary such as `{'descr': '<f8', 'fortran_order': False, 'shape': (3,)}`.

use std::io::{self, Read};

use surestep::runtime::Order;

/// NumPy refuses longer headers too.
const MAX_BYTES: usize = 10_000;

#[derive(Debug, thiserror::Error)]
pub(super) enum HeaderError {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("it is empty")]
    Empty,
    #[error("it is a zip archive; give it the extension .npz")]
    Archive,
    #[error("it is not a .npy file, since it does not start with \\x93NUMPY; write it with `numpy.save`")]
    NotNpy,
    #[error("it has .npy version {major}.{minor}, and the known ones are 1.0, 2.0 and 3.0")]
    Version { major: u8, minor: u8 },
    #[error("it is truncated: it ends after {present} bytes, inside its header")]
    Truncated { present: usize },
    #[error("its header claims {claimed} bytes, and the limit is {MAX_BYTES}")]
    TooLong { claimed: usize },
    #[error("it is a record array; save each field alone")]
    Records,
    #[error("its header should have {expected} where it has {found:?}")]
    Syntax { expected: &'static str, found: String },
    #[error("its header has no '{0}'")]
    MissingKey(&'static str),
}

pub(super) struct Header {
    /// The element type, as written.
    pub(super) descr: String,
    pub(super) order: Order,
    pub(super) shape: Vec<usize>,
    /// Where the data start in the file.
    pub(super) end: u64,
}

impl Header {
    pub(super) fn read(file: impl Read) -> Result<Self, HeaderError> {
        let mut bytes = Vec::new();
        file.take(12 + MAX_BYTES as u64).read_to_end(&mut bytes)?;
        let truncated = HeaderError::Truncated { present: bytes.len() };
        let (start, claimed) = match bytes.strip_prefix(b"\x93NUMPY") {
            Some(&[1, 0, a, b, ..]) => (10, u16::from_le_bytes([a, b]) as usize),
            Some(&[2 | 3, 0, a, b, c, d, ..]) => (12, u32::from_le_bytes([a, b, c, d]) as usize),
            Some([] | [_] | [1..=3, 0, ..]) => return Err(truncated),
            Some(&[major, minor, ..]) => return Err(HeaderError::Version { major, minor }),
            None if bytes.is_empty() => return Err(HeaderError::Empty),
            None if bytes.starts_with(b"PK") => return Err(HeaderError::Archive),
            None => return Err(HeaderError::NotNpy),
        };
        if claimed > MAX_BYTES {
            // Only a record array has a reason to be this long.
            let is_records = bytes[start..].starts_with(b"{'descr': [");
            return Err(if is_records { HeaderError::Records } else { HeaderError::TooLong { claimed } });
        }
        let text = String::from_utf8_lossy(bytes.get(start..start + claimed).ok_or(truncated)?);
        Parser { rest: &text }.header((start + claimed) as u64)
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn header(mut self, end: u64) -> Result<Header, HeaderError> {
        let (mut descr, mut order, mut shape) = (None, None, None);
        self.expect("{", "`{`")?;
        while !self.take("}") {
            let before_key = Parser { rest: self.rest };
            let key = self.string("a key in quotes")?;
            self.expect(":", "`:`")?;
            match key {
                "descr" if self.take("[") => return Err(HeaderError::Records),
                "descr" => descr = Some(self.string("a type in quotes")?.to_owned()),
                "fortran_order" => order = Some(self.order()?),
                "shape" => shape = Some(self.shape()?),
                _ => return Err(before_key.fault("'descr', 'fortran_order' or 'shape'")),
            }
            if !self.take(",") {
                self.expect("}", "`,` or `}`")?;
                break;
            }
        }
        if !self.rest.trim().is_empty() {
            return Err(self.fault("only spaces after `}`"));
        }
        Ok(Header {
            descr: descr.ok_or(HeaderError::MissingKey("descr"))?,
            order: order.ok_or(HeaderError::MissingKey("fortran_order"))?,
            shape: shape.ok_or(HeaderError::MissingKey("shape"))?,
            end,
        })
    }

    fn order(&mut self) -> Result<Order, HeaderError> {
        if self.take("True") {
            return Ok(Order::ColumnMajor);
        }
        self.expect("False", "`True` or `False`")?;
        Ok(Order::RowMajor)
    }

    fn shape(&mut self) -> Result<Vec<usize>, HeaderError> {
        let close = if self.take("[") {
            "]"
        } else {
            self.expect("(", "a shape in brackets")?;
            ")"
        };
        let mut shape = Vec::new();
        while !self.take(close) {
            let after = self.rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
            let digits = &self.rest[..self.rest.len() - after.len()];
            shape.push(digits.parse().map_err(|_| self.fault("the length of an axis"))?);
            // Python 2 wrote a long integer as `3L`.
            self.rest = after.strip_prefix('L').unwrap_or(after);
            if !self.take(",") {
                self.expect(close, "`,` or the end of the shape")?;
                break;
            }
        }
        Ok(shape)
    }

    fn string(&mut self, expected: &'static str) -> Result<&'a str, HeaderError> {
        // Python 2 wrote a Unicode string as `u'text'`.
        let start = self.rest.trim_start();
        let start = start.strip_prefix('u').unwrap_or(start);
        for quote in ['\'', '"'] {
            if let Some((text, rest)) = start.strip_prefix(quote).and_then(|inside| inside.split_once(quote)) {
                self.rest = rest;
                return Ok(text);
            }
        }
        Err(self.fault(expected))
    }

    /// Skips spaces, and then `token` if it comes next.
    fn take(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }

    fn expect(&mut self, token: &str, expected: &'static str) -> Result<(), HeaderError> {
        if self.take(token) { Ok(()) } else { Err(self.fault(expected)) }
    }

    fn fault(&self, expected: &'static str) -> HeaderError {
        HeaderError::Syntax { expected, found: self.rest.trim().chars().take(24).collect() }
    }
}

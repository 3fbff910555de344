//! One member of a zip archive, checked against its CRC before any of it is used.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use flate2::read::DeflateDecoder;
use positioned_io::{Cursor, ReadAt};
use surestep::runtime::Source;

const PIECE: usize = 1 << 17;

pub(super) struct Zipped {
    pub(super) file: Arc<File>,
    /// Where it lies in the file.
    pub(super) packed: Range<u64>,
    pub(super) is_deflated: bool,
    /// The bytes that it unpacks to.
    pub(super) len: u64,
    pub(super) crc: u32,
    /// Made on the first read of a part, so that a step which is refused or only explained pays nothing.
    pub(super) checked: OnceLock<io::Result<Checked>>,
}

/// Where a member can be read out of order.
pub(super) enum Checked {
    InPlace,
    /// A temporary file, which has no name and so cannot be left behind.
    Unpacked(File),
}

impl Zipped {
    /// Its unpacked bytes, not yet checked.
    pub(super) fn reader(&self) -> Box<dyn Read + '_> {
        let packed = Cursor::new_pos(&*self.file, self.packed.start).take(self.packed.end - self.packed.start);
        if self.is_deflated { Box::new(DeflateDecoder::new(packed)) } else { Box::new(packed) }
    }

    /// Gives all of it to `consume`, in pieces with their offsets. Only then is damage sure to be reported.
    fn unpack(&self, mut consume: impl FnMut(u64, &[u8]) -> io::Result<()>) -> io::Result<()> {
        let (mut reader, mut crc, mut buffer) = (self.reader(), crc32fast::Hasher::new(), vec![0; PIECE]);
        let mut offset = 0;
        while offset < self.len {
            let piece = &mut buffer[..(self.len - offset).min(PIECE as u64) as usize];
            reader.read_exact(piece).map_err(|error| match error.kind() {
                ErrorKind::UnexpectedEof => damaged("it ends early"),
                ErrorKind::InvalidInput | ErrorKind::InvalidData => damaged("it does not inflate"),
                _ => error,
            })?;
            crc.update(piece);
            consume(offset, piece)?;
            offset += piece.len() as u64;
        }
        if crc.finalize() == self.crc { Ok(()) } else { Err(damaged("its checksum is wrong")) }
    }

    fn check(&self) -> io::Result<Checked> {
        if !self.is_deflated {
            return self.unpack(|_, _| Ok(())).map(|()| Checked::InPlace);
        }
        let folder = std::env::temp_dir();
        let cannot_unpack = |reason: &dyn std::fmt::Display| {
            io::Error::other(format!("it is compressed, and cannot be unpacked in {}: {reason}", folder.display()))
        };
        let disk = fs4::statvfs(&folder).map_err(|error| cannot_unpack(&error))?;
        if disk.total_space() > 0 && disk.available_space() < self.len {
            return Err(cannot_unpack(&format!(
                "it takes {} bytes, and {} are free",
                self.len,
                disk.available_space()
            )));
        }
        let mut file = tempfile::tempfile_in(&folder).map_err(|error| cannot_unpack(&error))?;
        self.unpack(|_, piece| file.write_all(piece).map_err(|error| cannot_unpack(&error)))?;
        Ok(Checked::Unpacked(file))
    }
}

fn damaged(sign: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("its member of the archive is damaged: {sign}"))
}

impl Source for Zipped {
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        // All but a header: the array is being loaded, which takes one pass and no temporary file.
        if offset < PIECE as u64 && offset + bytes.len() as u64 == self.len && self.checked.get().is_none() {
            return self.unpack(|start, piece| {
                let wanted = &piece[offset.saturating_sub(start) as usize..];
                bytes[start.saturating_sub(offset) as usize..][..wanted.len()].copy_from_slice(wanted);
                Ok(())
            });
        }
        match self.checked.get_or_init(|| self.check()) {
            Ok(Checked::InPlace) => self.file.read_exact_at(self.packed.start + offset, bytes),
            Ok(Checked::Unpacked(file)) => file.read_exact_at(offset, bytes),
            Err(error) => Err(io::Error::new(error.kind(), error.to_string())),
        }
    }
}

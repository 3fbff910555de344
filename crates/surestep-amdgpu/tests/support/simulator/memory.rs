//! Buffers, loads and stores.

use super::{Fault, Line, Operand, Type, Wavefront};

/// Buffers lie far apart, and each begins just below a multiple of 2^32, so that a lost carry shows.
const SPACING: u64 = 1 << 44;
const START: u64 = (1 << 32) - 64;

#[derive(Default)]
pub(crate) struct Memory {
    buffers: Vec<(Vec<u8>, bool)>,
}

impl Memory {
    /// Returns the address of a new buffer.
    pub(crate) fn add(&mut self, bytes: Vec<u8>, is_writable: bool) -> u64 {
        self.buffers.push((bytes, is_writable));
        self.buffers.len() as u64 * SPACING + START
    }

    pub(crate) fn bytes(&mut self, address: u64, len: usize, writes: bool) -> Result<&mut [u8], Fault> {
        let offset = (address % SPACING).checked_sub(START).map(|offset| offset as usize);
        let buffer = self.buffers.get_mut(((address / SPACING) as usize).wrapping_sub(1));
        let allowed = buffer.filter(|(_, is_writable)| *is_writable || !writes).zip(offset);
        let bytes = allowed.and_then(|((bytes, _), offset)| bytes.get_mut(offset..offset + len));
        bytes.ok_or_else(|| format!("no access to {len} bytes at {address:#x}"))
    }

    fn load(&mut self, address: u64, len: usize) -> Result<u32, Fault> {
        Ok(self.bytes(address, len, false)?.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)))
    }
}

impl Wavefront<'_> {
    pub(super) fn scalar_load(&mut self, line: &Line) -> Result<(), Fault> {
        let [Operand::Registers(result), base, offset] = &line.operands[..] else { return Err("unknown form".into()) };
        let address = self.read(base, Type::B64, 0) + self.read(offset, Type::B32, 0);
        for index in 0..result.count {
            let word = self.memory.load(address + 4 * index as u64, 4)?;
            self.set_word(*result, index, 0, word);
        }
        self.scalar_queue.push(*result);
        Ok(())
    }

    pub(super) fn global(&mut self, line: &Line) -> Result<(), Fault> {
        let (is_load, len) = match line.operation() {
            "global_load_ubyte" => (true, 1),
            "global_load_dword" | "global_load_dwordx2" => (true, 4),
            "global_store_byte" => (false, 1),
            "global_store_dword" | "global_store_dwordx2" => (false, 4),
            _ => return Err("unknown instruction".into()),
        };
        let [data, offset, base] = if is_load { [0, 1, 2] } else { [1, 0, 2] }.map(|index| &line.operands[index]);
        let data = data.registers().ok_or("unknown form")?;
        for lane in self.active_lanes() {
            let address = match base {
                Operand::Name(_) => self.read(offset, Type::B64, lane),
                _ => self.read(base, Type::B64, lane).wrapping_add(self.read(offset, Type::B32, lane)),
            };
            for index in 0..data.count {
                let address = address.wrapping_add_signed(line.modifier("offset").unwrap_or(0) + 4 * index as i64);
                if is_load {
                    let word = self.memory.load(address, len)?;
                    self.set_word(data, index, lane, word);
                } else {
                    let word = self.word(data, index, lane).to_le_bytes();
                    self.memory.bytes(address, len, true)?.copy_from_slice(&word[..len]);
                }
            }
        }
        self.vector_queue.push_back(is_load.then_some(data));
        Ok(())
    }
}

//! The header of a `.npy` file that is being written.

use std::io;

use surestep::runtime::OutputForm;

/// The magic string, the version 1.0, and then two bytes for the length of the rest.
const START: &[u8] = b"\x93NUMPY\x01\x00";
/// The data start at a multiple of this.
const ALIGNMENT: usize = 64;

/// All that comes before the data.
pub(crate) fn header(OutputForm { shape, storage, .. }: OutputForm<'_>) -> io::Result<Vec<u8>> {
    let order = match storage.width() {
        1 => '|',
        _ if cfg!(target_endian = "little") => '<',
        _ => '>',
    };
    let mut axes = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    if shape.len() == 1 {
        axes.push(',');
    }
    let code = super::dtype::code(storage);
    let dictionary = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({axes}), }}");
    // Spaces and a line feed fill it out.
    let before = START.len() + 2;
    let len = (before + dictionary.len() + 1).next_multiple_of(ALIGNMENT) - before;
    let stored_len = u16::try_from(len).map_err(|_| io::Error::other("an output has too many axes for a .npy file"))?;
    let text = format!("{dictionary:<width$}\n", width = len - 1);
    Ok([START, &stored_len.to_le_bytes(), text.as_bytes()].concat())
}

//! NumPy's ways to write an element type.

use surestep::pointwise::Storage;

/// Codes and names that mean the same on every machine, besides the name and the code of each storage.
const ALIASES: [(&[&str], Storage); 14] = [
    (&["d", "double", "float"], Storage::F64),
    (&["f", "single"], Storage::F32),
    (&["e", "half"], Storage::F16),
    (&["?"], Storage::Bool),
    (&["b", "byte"], Storage::I8),
    (&["h", "short"], Storage::I16),
    (&["i", "intc"], Storage::I32),
    (&["q", "longlong"], Storage::I64),
    (&["B", "ubyte"], Storage::U8),
    (&["H", "ushort"], Storage::U16),
    (&["I", "uintc"], Storage::U32),
    (&["Q", "ulonglong"], Storage::U64),
    (&["F", "csingle"], Storage::Complex64),
    (&["D", "cdouble", "complex"], Storage::Complex128),
];

#[derive(Debug, thiserror::Error)]
#[error("it is {what} ({descr:?}); {advice}")]
pub(super) struct Unsupported {
    descr: String,
    what: &'static str,
    advice: &'static str,
}

pub(super) struct ElementFormat {
    pub(super) storage: Storage,
    /// Its byte order is not this machine's.
    pub(super) is_swapped: bool,
}

/// A storage without its byte order, such as `f8`. NumPy has no bfloat16, and `ml_dtypes` saves its own as two raw
/// bytes: `<V2` at first, and `|V2` once NumPy has loaded and saved that again.
pub(super) fn code(storage: Storage) -> String {
    use Storage::*;
    let letter = match storage {
        F64 | F32 | F16 => 'f',
        Bf16 => 'V',
        Bool => 'b',
        I8 | I16 | I32 | I64 => 'i',
        U8 | U16 | U32 | U64 => 'u',
        Complex64 | Complex128 => 'c',
    };
    format!("{letter}{}", storage.width())
}

/// As in NumPy, `=`, `|` or no mark at all means this machine's byte order.
pub(super) fn parse(descr: &str) -> Result<ElementFormat, Unsupported> {
    let is_swapped = descr.starts_with(if cfg!(target_endian = "little") { '>' } else { '<' });
    let name = descr.strip_prefix(['<', '>', '=', '|']).unwrap_or(descr);
    for &storage in Storage::ALL.iter() {
        let is_alias = ALIASES.iter().any(|(aliases, meaning)| *meaning == storage && aliases.contains(&name));
        if name == code(storage) || name == storage.name() || is_alias {
            return Ok(ElementFormat { storage, is_swapped });
        }
    }
    const TO_FLOAT: &str = "convert it with `.astype(float)`";
    // The letter, without a size and a unit such as `8[ns]`.
    let kind = name.split(|letter: char| letter.is_ascii_digit()).next().unwrap_or(name);
    let (what, advice) = match (kind, name) {
        ("O", _) => ("an object array", TO_FLOAT),
        ("S" | "U" | "a", _) => ("a string array", TO_FLOAT),
        ("M" | "m", _) => ("an array of times", "convert it with `.astype('int64')`"),
        ("V", _) => ("an array of raw bytes", "give it a type with `.view`"),
        ("c" | "G" | "complex", _) => ("a complex array of extended precision", "convert it with `.astype(complex)`"),
        (_, "g" | "f12" | "f16") => ("an array of extended precision", TO_FLOAT),
        (_, "l" | "L" | "p" | "P" | "int" | "uint" | "long") => {
            ("an array of integers whose width depends on the machine", "load it in NumPy and save it again")
        }
        _ => ("an array of an unknown type", TO_FLOAT),
    };
    Err(Unsupported { descr: descr.into(), what, advice })
}

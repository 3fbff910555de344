//! Python's numeric literals.

use std::num::IntErrorKind;

use crate::ProgramErrorKind;
use crate::node::Literal;

/// The base and the digits of text such as `0xff`.
pub(super) fn split_base(text: &str) -> Option<(u32, &str)> {
    let base = match text.get(..2)? {
        "0x" | "0X" => 16,
        "0o" | "0O" => 8,
        "0b" | "0B" => 2,
        _ => return None,
    };
    Some((base, &text[2..]))
}

pub(super) fn parse(text: &str) -> Result<Literal, ProgramErrorKind> {
    let malformed = || ProgramErrorKind::Number(text.to_owned());
    let plain = if text.contains('_') { &text.replace('_', "") } else { text };
    let is_whole = plain.bytes().all(|byte| byte.is_ascii_digit());
    if let Some((base, digits)) = split_base(plain).or(is_whole.then_some((10, plain))) {
        return match i128::from_str_radix(digits, base) {
            Ok(value) => Ok(Literal::Integer(value)),
            Err(error) if *error.kind() == IntErrorKind::PosOverflow => Err(ProgramErrorKind::HugeInteger),
            Err(_) => Err(malformed()),
        };
    }
    let literal = match plain.strip_suffix(['j', 'J']) {
        Some(digits) => digits.parse().map(f64::to_bits).map(Literal::Imaginary),
        None => plain.parse().map(Literal::float),
    };
    literal.map_err(|_| malformed())
}

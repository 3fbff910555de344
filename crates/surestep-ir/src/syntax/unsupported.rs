//! What to say about Python that the language lacks.

use crate::ProgramErrorKind;

const CHOOSE: &str = "write `where(condition, a, b)`";
const IMPORT: &str = "leave the line out, since `np.` works without it";

pub(super) fn unsupported(found: impl Into<String>, advice: &'static str) -> ProgramErrorKind {
    ProgramErrorKind::Unsupported { found: found.into(), advice }
}

/// The fault in a word that is never a name.
pub(super) fn reserved_word(word: &str) -> Option<ProgramErrorKind> {
    let advice = match word {
        "and" => "write `(a) & (b)`",
        "or" => "write `(a) | (b)`",
        "not" => "write `~(a)`",
        "if" | "else" => CHOOSE,
        "import" => IMPORT,
        _ => return None,
    };
    Some(unsupported(word, advice))
}

/// The fault in one of Python's other keywords. Those may be names, as `lambda` often is in a formula, so this is for
/// text that makes no sense otherwise.
pub(super) fn keyword(word: &str) -> Option<ProgramErrorKind> {
    let advice = match word {
        "elif" | "match" => CHOOSE,
        "from" => IMPORT,
        "while" => "write `for _ in range(n):`, or run the step until the condition fails",
        "break" | "continue" => "a loop runs all of its rounds; keep finished elements with `where`",
        "def" | "lambda" | "class" => "write the body out where it is used",
        "return" | "yield" => "assign the value to a name",
        "for" => return Some(unsupported("[... for ...]", "write it with whole arrays, or as a `for` statement")),
        "in" | "is" => "compare with `==`",
        "assert" | "raise" | "try" | "except" | "finally" | "with" | "del" | "global" | "nonlocal" | "print" => {
            "a program has only assignments and `for` loops"
        }
        _ => return None,
    };
    Some(unsupported(word, advice))
}

/// The fault in a character that starts no token.
pub(super) fn character(found: char) -> ProgramErrorKind {
    let advice = match found {
        '{' | '}' => "there are no dictionaries or sets",
        '!' => "write `~` to negate a truth value",
        '\u{2212}' | '\u{2013}' => "write the ASCII minus `-`",
        '×' | '·' => "write `*`",
        _ => return ProgramErrorKind::Character(found),
    };
    unsupported(found, advice)
}

//! Any string can be a name.

use fastrand::Rng;
use surestep_ir::syntax::{normalize, quote};
use surestep_ir::{Builder, Op, Program};

use crate::{open, parse};

const ODD: &[&str] = &[
    "layer.0.weight",
    "",
    " ",
    "`",
    "``a`",
    "a\\",
    "\\u{61}",
    "a\nb",
    "a\rb",
    "\0",
    "\u{2028}",
    "# x",
    "y; z",
    "0",
    "m²/s",
    "None",
    "if",
    "for",
    "in",
    "pass",
    "pi",
    "True",
    "float32",
    "np",
    "mgrid",
    "sum",
    "_1",
    "µ",
];

fn names(program: &Program) -> Vec<&str> {
    program.slots().iter().map(|slot| slot.name()).collect()
}

/// The name is an input, is subscripted, updated and assigned, and counts a loop.
fn check(name: &str) {
    let builder = Builder::new();
    builder.assign("first", builder.read(name).at(0) + builder.read(name).attribute("T"));
    builder.update(name, Op::Multiply, 2);
    builder.for_range(name, 0..2, |counter| builder.assign("last", counter));
    builder.assign(name, builder.read("last"));
    let program = builder.finish().unwrap();
    assert_eq!(names(&program), [&normalize(name), "first", "last"]);
    assert!(program.slot(name).unwrap().is_input());

    let text = program.to_string();
    assert!(text.lines().count() == 5 && !text.contains(|letter: char| letter != '\n' && letter.is_control()));
    let parsed = parse(&text);
    assert_eq!((parsed.slots(), parsed.to_string()), (program.slots(), text));
    assert_eq!(open(&serde_json::to_string(&program).unwrap()), Ok(program));
}

#[test]
fn odd_names_parse_back_and_are_stored() {
    ODD.iter().copied().for_each(check);
    let mut random = Rng::with_seed(1);
    for _ in 0..2000 {
        let pieces = (0..random.u8(..5)).map(|_| match random.bool() {
            true => random.choice(ODD).unwrap().to_string(),
            false => random.char(..'\u{3000}').to_string(),
        });
        check(&pieces.collect::<String>());
    }
}

#[test]
fn backticks_make_a_name_of_anything() {
    assert_eq!(parse("`y` = `x` + `µ`"), parse("y = x + μ"));
    assert_eq!(names(&parse("`a.b` = `pi`*`m²/s` + inf")), ["pi", "m²/s", "a.b"]);
    assert_eq!(names(&parse("`pi` += 1")), ["pi"]);
    assert_eq!(quote("C:\\data\t1"), "`C:\\data\\u{9}1`");
    for (text, fault) in [
        ("y = `a", "a backtick that ends the name"),
        ("y = `a\nb`", "a backtick that ends the name"),
        ("y = `\\u{d800}`", "the number of a character"),
        ("y = `sin`(x)", "expected"),
    ] {
        let message = Program::parse(text).unwrap_err().to_string();
        assert!(message.contains(fault), "{message}");
    }
}

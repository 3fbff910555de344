//! The grammar of statements, and what is said of Python that the language lacks.

use surestep_ir::{MAX_LOOP_DEPTH, Program, ProgramErrorKind};

use crate::{open, parse};

/// Every kind of node and target, as it is displayed.
const EVERYTHING: &str = "\
n, m = x.shape
a = b = zeros((n, m + 1), dtype=np.float32)
(p, q), r[0], (s,) = ((1, 2.5), -3j, [None])
x[1:-1, ::2, ..., None] = pad(+x, 1, mode='edge')[k,].T
x[x < 0] += 255 & ~k ^ k << 2 | k >> 1
x **= math.sqrt(2)
np.add.at(x, k, 1e300)
g = np.mgrid[0:n, -1:1:5j]
for i in range(1, n):
    for _ in (0, 1):
        u, v = v, u.astype(np.int8).sum(axis=0)
    w = slice(i, None, None)
    for j in range(0):
        pass
y = np.maximum.accumulate(u[w]) > (2).real
";

#[test]
fn every_statement_is_displayed_and_stored_exactly() {
    let program = parse(EVERYTHING);
    assert_eq!(program.to_string(), EVERYTHING.replace("((1, 2.5), -3j, [None])", "(1, 2.5), -3j, [None]"));
    assert_eq!(parse(&program.to_string()), program);
    assert_eq!(open(&serde_json::to_string(&program).unwrap()), Ok(program));
}

/// Files in this form exist, so it may only ever be added to.
#[test]
fn version_3_is_written_so() {
    let text =
        "for i in range(2):\n a, x[i:] = [+1j, 'c'], x.T.sum(dtype=int)\n a += 0.0\n x[...] *= True\n add.at(x, i, i)";
    let stored = concat!(
        r#"{"version":3,"nodes":[{"integer":"2"},{"function":["range",[0],[]]},{"for":["i",1]},"#,
        r#"{"imaginary":4607182418800017408},{"positive":3},{"string":"c"},{"list":[4,5]},{"input":"x"},"#,
        r#"{"attribute":["T",7]},{"type":"int64"},{"method":["sum",[8,9],["dtype"]]},{"tuple":[6,10]},{"input":"i"},"#,
        r#""none","none",{"slice":[12,13,14]},{"bind":[[{"tuple":2},{"name":"a"},"item"],[11,7,15]]},{"bits":0},"#,
        r#"{"update":["add","a",17]},"ellipsis",{"boolean":true},{"update_item":["multiply",7,19,20]},"#,
        r#"{"function":["add.at",[7,12,12],[]]},{"evaluate":22},"end"]}"#,
    );
    assert_eq!(serde_json::to_string(&parse(text)).unwrap(), stored);
    assert_eq!(open(stored), Ok(parse(text)));
}

#[test]
fn spellings_of_one_program() {
    for (text, plain) in [
        ("y = 0xFf + 0o17 + 0b1_0 + 0x1e+1", "y = 255 + 15 + 2 + 30 + 1"),
        ("y = 9007199254740993 - 1_0.", "y = 9007199254740993 - 10.0"),
        ("y = a | b ^ c & d << e + f", "y = a | (b ^ (c & (d << (e + f))))"),
        ("y = x[np.newaxis, (1), slice(2), slice(1, 2)]", "y = x[None, 1, :2, 1:2:]"),
        ("[a, b] = (a, b) = c, d,", "a, b = a, b = (c, d)"),
        ("y = scipy.special.erf(numpy.linalg.norm(x))", "y = erf(linalg.norm(x))"),
        ("y = np.lib.stride_tricks.sliding_window_view(x, 2)", "y = sliding_window_view(x, 2)"),
        ("y = x.astype(float) + pad(x, 1, \"edge\")", "y = x.astype(float64) + pad(x, 1, 'edge')"),
        ("z.imag = 1", "z.imag[...] = 1"),
        ("y = -a @ b * c @ d; y @= e", "y = matmul(matmul(-a, b)*c, d); matmul(y, e, out=y)"),
        ("pi *= 2", "pi = np.pi; pi *= 2"),
    ] {
        assert_eq!(parse(text).to_string(), parse(plain).to_string(), "{text}");
    }
    assert_ne!(parse("x += 1"), parse("x = x + 1"));
    assert_ne!(parse("y = math.sqrt(x)"), parse("y = np.sqrt(x)"));
}

#[test]
fn loops_as_people_indent_them() {
    let expected = parse("s = 0\nfor i in range(3):\n    for j in range(i):\n        s += j\n    s *= 2\ny = s\n");
    for text in [
        "s = 0\r\nfor i in range(3):\r\n\tfor j in range(i):\r\n\t\ts += j\r\n\r\n\ts *= 2\r\ny = s",
        "\n    s = 0\n    for i in range(3):  # outer\n      for j in range(i):\n# note\n       s += j\n      s *= 2\n    y = s\n  ",
        "s = 0\n    for i in range(3):\n        for j in range(i): s += (\n j)\n        s *= 2;\n  y = s",
        "\u{feff}s = 0; for i in range(3):\n for j in range(i): s += j; pass\n s *= 2\ny = s",
    ] {
        assert_eq!(parse(text), expected, "{text}");
    }
}

#[test]
fn a_store_counts_as_an_assignment() {
    for (text, assigned, last) in [
        ("y = 1; x[1:].T[0] = y", &["y", "x"][..], "x"),
        ("x.reshape(-1)[i] += 1", &["x"], "x"),
        ("np.add.at(h, k, w)", &["h"], "h"),
        ("np.exp(x, out=y)", &["y"], "y"),
        ("y = x; x.copy()[0] = 1", &["y"], "y"),
        ("for i in range(9): v[1:] = u[:-1]; u, v = v, u", &["u", "v"], "u"),
        ("x[0] = 1; x + y", &["x", "result"], "result"),
    ] {
        let program = parse(text);
        let found: Vec<_> = program.slots().iter().filter(|slot| slot.is_assigned()).map(|slot| slot.name()).collect();
        assert_eq!((&found[..], program.last_assigned()), (assigned, last), "{text}");
    }
}

#[test]
fn python_that_is_not_supported_is_named() {
    for (text, found) in [
        ("while x > 0:\n    x -= 1", "while"),
        ("while (x > 0):\n    x -= 1", "while"),
        ("if x > 0: y = 1", "if"),
        ("def f(x):\n    return x", "def"),
        ("y = x\nreturn y", "return"),
        ("y = x\nreturn -y", "return"),
        ("f = lambda x: 2*x", "lambda"),
        ("f = lambda: 2", "lambda"),
        ("y = [2*a for a in x]", "[... for ...]"),
        ("for i in range(3):\n    x += 1\n    break", "break"),
        ("for i, a in enumerate(x): y = a", "for a, b in ..."),
        ("from numpy import exp", "from"),
        ("y = x is None", "is"),
        ("print(x)", "print"),
        ("y = {1: 2}", "{"),
        ("y = zeros(*s)", "*arguments"),
        ("x.shape = 3", ".shape ="),
        ("'''Doubles.'''\ny = 2*x", "'''"),
    ] {
        let message = Program::parse(text).unwrap_err().to_string();
        assert!(message.starts_with(&format!("`{found}` is not supported; ")), "{text}: {message}");
    }
}

#[test]
fn bad_statements_say_what_is_wrong() {
    for (text, start) in [
        ("for i in range(3):\nx += 1", "expected an indented line"),
        ("x = 1\nfor i in range(3):", "expected an indented line"),
        ("for i in range(3):\n  x += 1\n   x += 2", "expected the indentation of the loop's body"),
        ("for i in range(3):\n    x += 1\n  x += 2", "expected the indentation of the loop's body"),
        ("for i in range(3): x += 1\n  x += 2", "expected the indentation of the loop's body"),
        ("\tfor i in range(3):\n         x += 1", "expected the same use of tabs and spaces"),
        ("for i in range(3): for j in range(3):\n  x += 1", "expected a line of its own"),
        ("for i in range(3)\n  x += 1", "expected `:`"),
        ("for i of range(3): x += 1", "expected a name and `in`"),
        ("for i in range(3): x + 1", "expected `NAME =` here"),
        ("x + 1 = 2", "expected a name or a subscript to assign to"),
        ("a, b += 1", "expected a name or a subscript to assign to"),
        ("a = b += 1", "expected the end of the statement"),
        ("i, x[i] = 1, 2", "expected a statement of its own"),
        ("y = x[1:2:3:4]", "expected `,` or a closing bracket"),
        ("y = x[]", "expected a number"),
        ("y = sum(axis=0, x)", "expected a keyword for each argument"),
        ("y = pad(x, 1, 'edge)", "expected a closing quote"),
        ("y = 0x", "`0x` is not a number"),
        ("y = 0x80000000000000000000000000000000", "a whole number must be below 2**127"),
        ("y = x.summ()", "`summ` is an unknown method or attribute; did you mean `sum`?"),
        ("y = np.median(x)", "`median` is not supported"),
    ] {
        let message = Program::parse(text).unwrap_err().to_string();
        assert!(message.starts_with(start), "{text}: {message}");
    }
}

#[test]
fn loops_nest_up_to_the_limit() {
    let nested = |depth| Program::parse(&format!("{}x += 1", "for _ in range(2): ".repeat(depth)));
    assert!(nested(MAX_LOOP_DEPTH).is_ok());
    assert_eq!(nested(MAX_LOOP_DEPTH + 1).unwrap_err().kind, ProgramErrorKind::TooManyLoops);
}

//! Bad text and bad stored programs give errors that say what is wrong, and nothing panics.

use fastrand::Rng;
use surestep_ir::{AdmissionError, Interface, Program, ProgramErrorKind, Rules, ShapeErrorKind};

use crate::round_trips::program;
use crate::{array_inputs, infer, open, parse};

/// Opens `x`, then these nodes, and then an assignment of node 1 to `y`.
fn open_nodes(nodes: &str) -> Result<Program, String> {
    open(&format!(r#"{{"version":3,"nodes":[{{"input":"x"}},{nodes},{{"assign":["y",1]}}]}}"#))
}

#[test]
fn an_operand_must_be_an_earlier_node() {
    for nodes in [
        r#"{"view":["materialize",1]}"#,
        r#"{"view":["materialize",2]},{"view":["materialize",1]}"#,
        r#"{"reduce":["sum",{"axes":null,"keepdims":false},1]}"#,
        r#"{"reduce":["sum",{"axes":null,"keepdims":false},4294967295]}"#,
        r#"{"apply":["add",[0,2]]}"#,
        r#"{"assign":["z",1]}"#,
    ] {
        assert_eq!(open_nodes(nodes).unwrap_err(), "node 1: an operand is not part of this program", "{nodes}");
    }
}

#[test]
fn a_stored_node_must_be_well_formed() {
    for (node, fault) in [
        (r#"{"view":["materialize",-1]}"#, "expected u32"),
        (r#"{"view":["reshape",0]}"#, "unknown variant `reshape`"),
        (r#"{"view":[{"slice":[0,{"slice":[null,null,0]}]},0]}"#, "expected a nonzero isize"),
        (r#"{"view":[{"slice":[-1,"new_axis"]},0]}"#, "node 1: expected a position or a slice for the axis"),
        (r#"{"view":[{"slice":[-1,"ellipsis"]},0]}"#, "node 1: expected a position or a slice for the axis"),
        (r#"{"reduce":["median",{"axes":null,"keepdims":false},0]}"#, "unknown variant `median`"),
        (r#"{"reduce":["sum",{"axes":[0.5],"keepdims":false},0]}"#, "expected isize"),
        (r#"{"reduce":["sum",{"axes":[0]},0]}"#, "missing field `keepdims`"),
        (r#"{"reduce":["sum",{"axis":[0],"keepdims":false},0]}"#, "unknown field `axis`"),
        (r#"{"call":["f",[0]]}"#, "unknown variant `call`"),
        (r#"{"input":"\u00b5"}"#, "is not in NFKC form"),
        (r#"{"function":["sin",[],["x"]]}"#, "expected an argument for each keyword"),
        (r#"{"function":["sine",[0],[]]}"#, "unknown function `sine`"),
        (r#"{"method":["sum",[],[]]}"#, "expected an argument for each keyword"),
        (r#"{"integer":"1.5"}"#, "`1.5` is not a number"),
        (r#"{"string":"it's"}"#, "expected a string without quotes"),
        (r#"{"bind":[["item"],[0]]}"#, "expected a value for each target"),
        (r#"{"bind":[[{"tuple":2},{"name":"a"}],[0]]}"#, "expected a value for each target"),
        (r#"{"update":["less","x",0]}"#, "expected an operator that can stand before `=`"),
        (r#"{"update":["add","x",0]}"#, "node 2: an operand is not part of this program"),
        (r#"{"evaluate":0}"#, "expected a call that stores"),
        (r#""end""#, "expected a loop before the end of one"),
        (r#""none",{"for":["i",0]}"#, "expected the end of each loop"),
    ] {
        let found = open_nodes(node).unwrap_err();
        assert!(found.contains(fault), "{node}: {found}");
    }
}

#[test]
fn a_stored_program_needs_a_known_version_and_an_assignment() {
    for version in [0, 4] {
        let fault = open(&format!(r#"{{"version":{version},"nodes":[]}}"#)).unwrap_err();
        assert_eq!(fault, format!("program format {version} is unknown; this reads 1 to 3"));
    }
    assert_eq!(open(r#"{"version":2,"nodes":[{"input":"x"}]}"#).unwrap_err(), "the program is empty");
}

#[test]
fn stored_axes_and_indices_are_checked_against_the_shape() {
    use ShapeErrorKind::{Axes, Empty, Rank, Subscript};
    let (least, most) = (isize::MIN, isize::MAX);
    let sum = |axes: &str| format!(r#"{{"reduce":["sum",{{"axes":[{axes}],"keepdims":false}},0]}}"#);
    let view = |view: &str| format!(r#"{{"view":[{{{view}}},0]}}"#);
    for (node, fault) in [
        (sum("2"), Axes(vec![2])),
        (sum("0,-2"), Axes(vec![0, -2])),
        (sum(&least.to_string()), Axes(vec![least])),
        (sum("1").replace("sum", "max"), Empty),
        (view(r#""transpose":[0]"#), Axes(vec![0])),
        (view(r#""transpose":[1,1]"#), Axes(vec![1, 1])),
        (view(&format!(r#""flip":[{most}]"#)), Axes(vec![most])),
        (view(r#""expand_dims":[3]"#), Axes(vec![3])),
        (view(&format!(r#""expand_dims":{:?}"#, (0..31).collect::<Vec<_>>())), Rank(33)),
        (view(&format!(r#""slice":[{least},{{"at":0}}]"#)), Subscript),
        (view(r#""subscript":[{"at":3}]"#), Subscript),
        (view(&format!(r#""subscript":[{{"at":{least}}}]"#)), Subscript),
        (view(r#""subscript":[{"at":0},{"slice":[null,null,1]},{"at":0}]"#), Subscript),
    ] {
        let program = open_nodes(&node).unwrap();
        let Err(AdmissionError::Shape(error)) = infer(&program, &[3, 0]) else { panic!("{node}") };
        assert_eq!(error.kind, fault, "{node}");
        // Its text is refused as well.
        assert!(infer(&Program::parse(&program.to_string()).unwrap(), &[3, 0]).is_err(), "{program}");
    }
}

#[test]
fn bad_text_says_what_is_wrong() {
    use ProgramErrorKind::{Expected, Keyword, UnknownFunction};
    for (text, fault) in [
        ("summ(x)", UnknownFunction { name: "summ".into(), nearest: Some("sum".into()) }),
        ("transpose(x, axis=0)", Keyword { function: "transpose".into(), keyword: "axis".into() }),
        ("x[0 1]", Expected("an operator, such as `*`")),
    ] {
        assert_eq!(Program::parse(&format!("y = {text}")).unwrap_err().kind, fault, "{text}");
    }
}

#[test]
fn bad_arguments_say_what_is_wrong() {
    for (text, fault) in [
        ("sum()", "`sum` takes 1 to"),
        ("sum(x, axis=0.5)", "a whole number as the axis"),
        ("sum(x, axis=n)", "a whole number as the axis"),
        ("sum(x, 0, axis=1)", "is given `axis` twice"),
        ("sum(x, keepdims=k)", "`True` or `False`"),
        ("max(x, z)", "`minimum` and `maximum` compare two values"),
        ("sum(None)", "not `None`"),
        ("expand_dims(x)", "takes 2 arguments, not 1"),
        ("x[::0]", "a step other than zero"),
        ("x[..., ...]", "only one `...`"),
    ] {
        let program = Program::parse(&format!("y = {text}")).map_err(|error| error.to_string());
        let found = program.and_then(|program| infer(&program, &[3]).map_err(|error| error.to_string())).unwrap_err();
        assert!(found.contains(fault), "{text}: {found}");
    }
}

/// Replaces a few bytes of ASCII text by one of the `pieces`.
fn mutated(random: &mut Rng, text: &str, pieces: &[&str]) -> String {
    let start = random.usize(..text.len());
    let end = text.len().min(start + random.usize(..3));
    [&text[..start], random.choice(pieces).unwrap(), &text[end..]].concat()
}

/// Whatever is accepted must display as text that parses, and meet shapes with no panic.
fn is_usable(program: &Program) {
    Program::parse(&program.to_string()).unwrap_or_else(|error| panic!("{program}{error}"));
    for shape in [&[][..], &[0, 3], &[4, 5, 6], &[1 << 29, 1 << 29]] {
        let interface = Interface { inputs: &array_inputs(program, shape), outputs: &[], adds_changed: true };
        if let Err(error) = program.elaborate(&interface, Rules::default()) {
            assert!(error.to_string().len() < 2000, "{error}");
        }
    }
}

/// Programs that are worth damaging, since they use statements and functions that take many options.
const SEEDS: &[&str] = &[
    "for i in range(3):\n    v[1:] = x[:-1]\n    x, v = v, x\ny = x",
    "a, (b, x[0]) = c = 1, (2, 3); x[x > 1] += a; np.add.at(x, [0, 0], 1)",
    "y = pad(x, ((1, 2),), 'reflect') + pad(x, 9, 'wrap').sum() + pad(x, (1, 2), constant_values=3)",
    "y = tile(repeat(x, 2, 0), (2, 1)); z = roll(x, (1, 2), (0, 1)); d = diff(x, 2, 0, 0)",
    "y = arange(1, 9, 2, int8); z = linspace(0, 1, 5); g = mgrid[0:3, 0:1:4j]; h = meshgrid(y, z)",
    "y = stack(split(x, 2), 1); z = hstack((x, x)); w = sliding_window_view(x, (2, 2), (0, 1))",
    "y = eye(3, 4, 1) + triu(ones((3, 4)), 1); z = diag(x.flatten(), 1); w = moveaxis(x, 0, 1).squeeze()",
];

#[test]
fn damaged_programs_are_refused_or_usable() {
    #[rustfmt::skip]
    const TEXT: &[&str] = &[
        "", "(", ")", "[", "]", ",", ":", "-", "...", "None", "1e99", "axis=", ".T", ".sum", "0", "2**62", "2**100", "x",
        "=", "\n", "()", "1j",
    ];
    const JSON: &[&str] = &["", "0", "1", "7", "-", "null", ",", "[", "]", "9223372036854775807", "\"ellipsis\","];
    let (mut parsed, mut opened) = (0, 0);
    for seed in 0..20_000 {
        let random = &mut Rng::with_seed(seed);
        let original = if random.bool() { program(random) } else { parse(random.choice(SEEDS).unwrap()) };
        if let Ok(program) = Program::parse(&mutated(random, &original.to_string(), TEXT)) {
            parsed += 1;
            is_usable(&program);
        }
        if let Ok(program) = open(&mutated(random, &serde_json::to_string(&original).unwrap(), JSON)) {
            opened += 1;
            is_usable(&program);
        }
    }
    assert!((200..18_000).contains(&parsed) && (200..18_000).contains(&opened), "{parsed} parsed, {opened} opened");
}

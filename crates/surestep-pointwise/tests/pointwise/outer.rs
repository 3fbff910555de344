//! Calls that are left to the layer above.

use std::sync::Arc;

use surestep_pointwise::syntax::{Constant, OuterFunctions};
use surestep_pointwise::{Node, Op, OuterFunction, Plan, Profile, Program, ProgramErrorKind, Rules, Signature, Type};

const EVERY: OuterFunctions = OuterFunctions {
    index: None,
    names: &["every"],
    resolve: |name, options| {
        let meaning = Arc::new(options[0].value.clone());
        Ok(OuterFunction {
            name: name.into(),
            results: 1,
            result_type: Some(Type::Boolean),
            acts_on_each_part: false,
            meaning,
        })
    },
};

#[test]
fn an_outer_call_keeps_its_operand_and_is_checked_but_not_admitted() {
    let program = Program::parse_with_outer("y = ~every(x + 1, axis=-2)", [], Some(EVERY)).unwrap();
    let call = program.numbered_nodes().find_map(|(id, _)| program.outer_call(id)).unwrap();
    assert!(matches!(program.nodes()[call.operands[0].index()], Node::Apply(Op::Add, _)));
    assert_eq!(call.function.meaning.downcast_ref(), Some(&Constant::Number(-2.0)));

    let signature = Signature::new().input("x").output("y");
    assert_eq!(program.check(&signature, Profile::Portable).unwrap().last(), Some(&Type::Boolean));
    assert!(Plan::admit(&program, signature, Rules::default()).is_err());
}

#[test]
fn options_may_be_tuples_lists_or_none() {
    let cases = [
        ("(0, 2)", Constant::Tuple(vec![0.0, 2.0])),
        ("(-1,)", Constant::Tuple(vec![-1.0])),
        ("[0,\n 1,]", Constant::Tuple(vec![0.0, 1.0])),
        ("[3]", Constant::Tuple(vec![3.0])),
        ("()", Constant::Tuple(vec![])),
        ("((1))", Constant::Number(1.0)),
        ("True", Constant::Number(1.0)),
        ("None", Constant::None),
        ("n", Constant::NotLiteral),
        ("(0, n)", Constant::NotLiteral),
        ("(0, (1, 2), None)", Constant::NotLiteral),
    ];
    for (text, expected) in cases {
        let program = Program::parse_with_outer(&format!("every(x, axis={text})"), [], Some(EVERY)).unwrap();
        let call = program.numbered_nodes().find_map(|(id, _)| program.outer_call(id)).unwrap();
        assert_eq!(call.function.meaning.downcast_ref(), Some(&expected), "{text}");
    }
    let error = Program::parse_with_outer("every((x, y), axis=0)", [], Some(EVERY)).unwrap_err();
    assert_eq!(error.kind, ProgramErrorKind::NotAValue("a tuple or list"));
}

//! Calls that are left to the layer above.

use std::sync::Arc;

use surestep_pointwise::syntax::OuterFunctions;
use surestep_pointwise::{Node, Op, OuterFunction, Plan, Profile, Program, Rules, Signature, Type};

#[test]
fn an_outer_call_keeps_its_operand_and_is_checked_but_not_admitted() {
    let outer = OuterFunctions {
        names: &["every"],
        resolve: |name, options| {
            let meaning = Arc::new(options[0].value);
            Ok(OuterFunction { name: name.into(), results: 1, result_type: Some(Type::Boolean), meaning })
        },
    };
    let program = Program::parse_with_outer("y = ~every(x + 1, axis=-2)", [], Some(outer)).unwrap();
    let call = program.numbered_nodes().find_map(|(id, _)| program.outer_call(id)).unwrap();
    assert!(matches!(program.nodes()[call.operands[0].index()], Node::Apply(Op::Add, _)));
    assert_eq!(call.function.meaning.downcast_ref(), Some(&Some(-2.0)));

    let signature = Signature::new().input("x").output("y");
    assert_eq!(program.check(&signature, Profile::Portable).unwrap().last(), Some(&Type::Boolean));
    assert!(Plan::admit(&program, signature, Rules::default()).is_err());
}

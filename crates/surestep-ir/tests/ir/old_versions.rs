//! Programs that earlier versions stored still open. Their numbers were all floats, and they had no `-=`.

use crate::{open, parse};

const TEXT_1: &str = "
m = 0.9*m + g**2.0
keep = (m < inf) & ~isnan(g) | False
y = where(keep, -m**0.3333333333333333, -0.0)
m = m - 1.0
z = abs(y*complex(0.0, 2.0))
";

/// What the writer of version 1 gave, with line breaks added. It has every kind of node of that version.
const STORED_1: &str = r#"{"version":1,"nodes":[{"bits":4606281698874543309},{"input":"m"},{"apply":["multiply",[0,1]]},
{"input":"g"},{"apply":["square",[3]]},{"apply":["add",[2,4]]},{"assign":["m",5]},{"bits":9218868437227405312},
{"apply":["less",[6,7]]},{"apply":["isnan",[3]]},{"apply":["invert",[9]]},{"apply":["bitwise_and",[8,10]]},
{"boolean":false},{"apply":["bitwise_or",[11,12]]},{"assign":["keep",13]},{"bits":4599676419421066581},
{"apply":["literal_power",[6,15]]},{"apply":["negate",[16]]},{"bits":9223372036854775808},
{"apply":["where",[14,17,18]]},{"assign":["y",19]},{"bits":4607182418800017408},{"apply":["subtract",[6,21]]},
{"assign":["m",22]},{"bits":0},{"bits":4611686018427387904},{"apply":["complex",[24,25]]},
{"apply":["multiply",[20,26]]},{"apply":["abs",[27]]},{"assign":["z",28]}]}"#;

const TEXT_2: &str =
    "y = sum(materialize(expand_dims(flip(transpose(x)), axis=0))[0, 1::2, None, ...], axis=-1, keepdims=True)";

/// What the writer of version 2 gave.
const STORED_2: &str = r#"{"version":2,"nodes":[{"input":"x"},{"view":[{"transpose":null},0]},{"view":[{"flip":null},1]},
{"view":[{"expand_dims":[0]},2]},{"view":["materialize",3]},
{"view":[{"subscript":[{"at":0},{"slice":[1,null,2]},"new_axis","ellipsis"]},4]},
{"reduce":["sum",{"axes":[-1],"keepdims":true},5]},{"assign":["y",6]}]}"#;

#[test]
fn they_open_whole_and_can_be_stored_again() {
    for (stored, text) in [(STORED_1, TEXT_1), (STORED_2, TEXT_2)] {
        let program = open(stored).unwrap();
        assert_eq!(program, parse(text));
        assert_eq!(open(&serde_json::to_string(&program).unwrap()), Ok(program));
    }
}

#[test]
fn a_name_may_be_a_word_that_python_reserves() {
    let stored =
        r#"{"version":1,"nodes":[{"input":"lambda"},{"input":"in"},{"apply":["add",[0,1]]},{"assign":["for",2]}]}"#;
    assert_eq!(open(stored), Ok(parse("for = lambda + in")));
}

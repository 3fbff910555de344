//! The JSON form reads back what it wrote, and guesses at nothing.

use serde_json::{Value, json};
use surestep_resource::{Admitted, Budget, Schedule};

use crate::admission::on_one_pool;
use crate::{for_all, generate};

#[test]
fn schedules_round_trip_and_only_admissible_ones_read_as_admitted() {
    for_all(300, generate::valid(), |schedule| {
        let text = serde_json::to_string(&schedule).unwrap();
        assert_eq!(serde_json::from_str::<Schedule>(&text).unwrap(), schedule);
        match (serde_json::from_str::<Admitted>(&text), schedule.check(Budget::DEFAULT)) {
            (Ok(admitted), Ok(_)) => assert_eq!(serde_json::to_string(&admitted).unwrap(), text),
            (Err(read), Err(checked)) => assert!(read.to_string().starts_with(&checked.to_string())),
            verdicts => panic!("{verdicts:?}"),
        }
    });
}

/// The JSON pointer of `value` and of everything in it.
fn pointers(value: &Value, path: String) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(fields) => fields.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        _ => vec![],
    };
    let inner = children.into_iter().flat_map(|(key, child)| pointers(child, format!("{path}/{key}")));
    inner.chain([path.clone()]).collect()
}

#[test]
fn no_field_may_be_missing_misspelt_null_or_out_of_range() {
    let mut good = serde_json::to_value(on_one_pool(8, [(1, 0..1)])).unwrap();
    good["placements"] = json!([{"role": 0, "endpoint": 0, "capability": "compute"}]);
    serde_json::from_str::<Admitted>(&good.to_string()).unwrap();
    for pointer in pointers(&good, String::new()) {
        let refuses = |replacement: Value, word: &str| {
            let mut bad = good.clone();
            *bad.pointer_mut(&pointer).unwrap() = replacement;
            let error = serde_json::from_str::<Schedule>(&format!("{bad:#}")).expect_err(&pointer);
            assert!(error.to_string().contains(word) && error.line() > 0, "{pointer}: {error}");
        };
        refuses(Value::Null, "");
        match good.pointer(&pointer).unwrap() {
            Value::Number(_) => {
                [json!(-1), json!(1.5), json!(2e19), json!("1")].into_iter().for_each(|bad| refuses(bad, "u64"));
            }
            Value::Object(fields) => {
                for key in fields.keys() {
                    let mut fields = fields.clone();
                    let value = fields.remove(key).unwrap();
                    refuses(fields.clone().into(), &format!("missing field `{key}`"));
                    fields.insert(format!("{key}x"), value);
                    refuses(fields.into(), &format!("unknown field `{key}x`"));
                }
            }
            _ => {}
        }
    }
}

#[test]
fn a_field_of_the_other_kind_is_refused() {
    let fact = |text| serde_json::from_str::<surestep_resource::Fact>(text).unwrap_err().to_string();
    assert!(fact(r#"{"kind": "absent", "reason": "r", "limit": 1}"#).contains("takes no `limit`"));
    assert!(fact(r#"{"kind": "established", "limit": 1, "reference": "r", "reason": "r"}"#).contains("no `reason`"));
    let relation = r#"{"kind": "relation", "id": 1, "name": "n", "unit": "memory_bytes"}"#;
    assert!(serde_json::from_str::<surestep_resource::Domain>(relation).unwrap_err().to_string().contains("no `unit`"));
}

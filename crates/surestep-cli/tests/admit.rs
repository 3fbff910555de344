//! `surestep admit`, as a user runs it.

use std::fs;

use assert_cmd::Command;
use insta::assert_snapshot;
use serde_json::{Value, json};

fn lease(identity: &str, amount: u64, begin: u64, until: u64) -> Value {
    json!({"identity": identity, "endpoint": 1, "domain": 10, "unit": "memory_bytes",
           "amount": amount, "begin": begin, "until": until})
}

fn schedule() -> Value {
    let absent = json!({"kind": "absent", "reason": "not measured"});
    json!({
        "graph": {
            "endpoints": [
                {"id": 1, "identity": "gpu0", "realization": "gfx942", "capabilities": ["compute"], "domains": [10, 11]},
                {"id": 2, "identity": "host", "realization": "x86-64", "capabilities": [], "domains": [11]}],
            "domains": [
                {"kind": "relation", "id": 11, "name": "rack1"},
                {"kind": "capacity", "id": 10, "name": "hbm0", "unit": "memory_bytes",
                 "fact": {"kind": "established", "limit": 1024, "reference": "datasheet"}},
                {"kind": "capacity", "id": 12, "name": "pcie", "unit": "bandwidth_bytes_per_second", "fact": absent}],
            "links": [{"id": 1, "source": 2, "destination": 1, "realization": "pcie", "envelope": absent}]},
        "placements": [{"role": 0, "endpoint": 1, "capability": "compute"}],
        "leases": [lease("w", 512, 0, 4), lease("x", 256, 2, 6)],
    })
}

/// The schedule with the values at some JSON pointers replaced.
fn edited<const N: usize>(edits: [(&str, Value); N]) -> String {
    let mut schedule = schedule();
    for (pointer, value) in edits {
        *schedule.pointer_mut(pointer).unwrap() = value;
    }
    format!("{schedule:#}")
}

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
    svg: Option<String>,
}

fn admit(file: impl AsRef<[u8]>, options: &[&str]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.json"), file).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_surestep"));
    let output = command.current_dir(&folder).args(["admit", "in.json"]).args(options).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let svg = fs::read_to_string(folder.path().join("out.svg")).ok();
    Outcome { status: output.status.code().unwrap(), stdout, stderr, svg }
}

/// The status, and the words in the picture, which must be well-formed XML.
fn drawn(file: String) -> (i32, Vec<String>) {
    let Outcome { status, svg, stderr, .. } = admit(file, &["--svg", "out.svg"]);
    let svg = svg.expect(&stderr);
    let document = roxmltree::Document::parse(&svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text")).filter_map(|node| node.text());
    (status, texts.map(|text| text.trim().to_owned()).collect())
}

#[test]
fn an_admitted_schedule_shows_peaks_and_headroom() {
    let Outcome { status, stdout, stderr, .. } = admit(edited([]), &[]);
    assert_eq!((status, &*stderr), (0, ""));
    assert_snapshot!(stdout);
    let report: Value = admit(edited([]), &["--json"]).stdout.parse().unwrap();
    assert_eq!(report["admitted"], true);
    assert_eq!(
        report["domains"][0],
        json!({"domain": 10, "name": "hbm0", "unit": "memory_bytes", "limit": 1024,
               "leases": 2, "peak": 768, "peak_at": 2, "headroom": 256})
    );
}

#[test]
fn an_overload_shows_the_leases_behind_it() {
    let Outcome { status, stdout, stderr, .. } = admit(edited([("/leases/1/amount", json!(600))]), &[]);
    assert_eq!(status, 1);
    assert_snapshot!(stdout + &stderr);
}

#[test]
fn json_names_each_failure() {
    let absent = json!({"kind": "absent", "reason": "unknown"});
    let cases = [
        ("budget_exceeded", edited([]), &["--entry-budget", "12"][..]),
        ("budget_exceeded", edited([]), &["--pair-budget", "168"]),
        ("malformed_graph", edited([("/graph/links/0/source", json!(1))]), &[]),
        ("invalid_placement", edited([("/placements/0/endpoint", json!(2))]), &[]),
        ("invalid_lease", edited([("/leases/1/until", json!(2))]), &[]),
        ("capacity_unavailable", edited([("/graph/domains/1/fact", absent)]), &[]),
        ("capacity_exceeded", edited([("/leases/1/amount", json!(u64::MAX))]), &[]),
    ];
    for (failure, file, options) in cases {
        let Outcome { status, stdout, stderr, .. } = admit(file, &[options, &["--json"]].concat());
        let report: Value = stdout.parse().unwrap();
        assert_eq!((status, &report["admitted"], &report["failure"]), (1, &json!(false), &json!(failure)));
        assert_eq!(stderr, format!("refused: {}\n", report["message"].as_str().unwrap()));
    }
    assert_eq!(admit(edited([]), &["--entry-budget", "13", "--pair-budget", "169"]).status, 0);
}

#[test]
fn unreadable_input_is_named_by_its_place() {
    let good = edited([]);
    let files = [
        good.replace("\"until\": 6", "\"untill\": 6").into_bytes(),
        good.replace("1024", "18446744073709551616").into_bytes(),
        edited([("/leases/0/begin", json!(-1))]).into_bytes(),
        edited([("/graph/domains/1/unit", json!("bytes"))]).into_bytes(),
        good.as_bytes()[..100].to_vec(),
        format!("{good} x").into_bytes(),
        b"".to_vec(),
        b"{\"caf\xe9\": 1}".to_vec(),
    ];
    let messages = files.map(|file| {
        let Outcome { status, stdout, stderr, svg } = admit(file, &["--json", "--svg", "out.svg"]);
        assert_eq!((status, &*stdout, svg), (2, "", None));
        stderr
    });
    assert_snapshot!(messages.concat());
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_and_its_faults_have_a_line() {
    let piped = |text: String| {
        Command::new(env!("CARGO_BIN_EXE_surestep")).args(["admit", "/dev/stdin"]).write_stdin(text).output().unwrap()
    };
    assert!(piped(edited([])).status.success());
    let message = String::from_utf8(piped("\n{\"grph\": 1}".into()).stderr).unwrap();
    assert!(message.contains("unknown field `grph`") && message.contains("line 2"), "{message}");
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let marked = format!("\u{feff}{}", edited([]).replace('\n', "\r\n"));
    let wide = Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes));
    for file in [marked.into_bytes(), wide] {
        assert_eq!(admit(file, &[]).stdout, admit(edited([]), &[]).stdout);
    }
}

#[test]
fn the_picture_shows_each_capacity_domain_and_keeps_names_as_text() {
    let name = json!("<b>&\u{1}]]>");
    let (status, words) = drawn(edited([("/leases/1/amount", json!(600)), ("/graph/domains/1/name", name)]));
    assert_eq!(status, 1);
    for expected in [
        "Not admitted: capacity exceeded",
        r"<b>&\u{1}]]>",
        "peak 1112 B at time 2, limit 1024 B, over by up to 88 B, first at time 2",
        "no leases, limit absent",
    ] {
        assert!(words.iter().any(|text| text == expected), "{expected} is not in {words:?}");
    }
}

#[test]
fn extreme_schedules_are_drawn() {
    const MAX: u64 = u64::MAX;
    let cases = [
        (0, json!([]), 0),
        (0, json!([lease("a", 1, 0, 1)]), 1),
        (MAX, json!([lease("a", MAX, MAX - 1, MAX)]), 0),
        (MAX, json!([lease("a", MAX, 0, MAX), lease("b", MAX, MAX - 2, MAX - 1)]), 1),
        (1, json!([lease("a", 1, 9, 2)]), 1),
    ];
    for (limit, leases, status) in cases {
        assert_eq!(drawn(edited([("/graph/domains/1/fact/limit", json!(limit)), ("/leases", leases)])).0, status);
    }
}

#[test]
fn of_very_many_domains_the_fullest_are_drawn() {
    let domain = |id| {
        json!({"kind": "capacity", "id": id, "name": format!("pool{id}"), "unit": "memory_bytes",
               "fact": {"kind": "established", "limit": 1024, "reference": "datasheet"}})
    };
    let (_, words) = drawn(edited([("/graph/domains", (10..310).rev().map(domain).collect())]));
    assert_eq!(words[..2], ["Admitted (the 256 fullest of 300 domains)", "pool10"]);
}

#[test]
fn a_picture_that_cannot_be_written_is_found_before_any_report() {
    let Outcome { status, stdout, stderr, .. } = admit(edited([]), &["--svg", "."]);
    assert_eq!((status, &*stdout), (2, ""));
    assert!(stderr.starts_with("error: cannot write ."), "{stderr}");
}

#[test]
fn the_status_is_the_verdict_even_if_nobody_reads_the_report() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (amount, status) in [(1, 0), (600, 1)] {
        fs::write(&file, edited([("/leases/1/amount", json!(amount))])).unwrap();
        let (_, unread) = std::io::pipe().unwrap();
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_surestep"));
        assert_eq!(command.arg("admit").arg(file.path()).stdout(unread).output().unwrap().status.code(), Some(status));
    }
}

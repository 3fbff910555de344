//! `surestep topology`, as a user runs it.

use assert_cmd::Command;
use serde_json::{Value, json};
use surestep::cpu::Topology;

const SURESTEP: &str = env!("CARGO_BIN_EXE_surestep");

fn printed(program: &str, args: &[&str]) -> String {
    String::from_utf8(Command::new(program).args(args).assert().success().get_output().stdout.clone()).unwrap()
}

#[test]
fn text_and_json_show_the_machine() {
    let topology = Topology::discover();
    let (first, threads) = (&topology.domains()[0], topology.threads());
    let json: Value = printed(SURESTEP, &["topology", "--json"]).parse().unwrap();
    assert_eq!(json["domains"][0], json!({"id": first.id().0, "cpus": first.cpus()}));
    assert_eq!(json["threads"], threads);

    let text = printed(SURESTEP, &["topology"]);
    assert!(text.starts_with(&format!("domain {}: CPUs {}\n", first.id(), first.cpu_list())), "{text}");
    assert!(text.contains(&format!("\nthreads: {threads}\nmemory: ")), "{text}");
}

#[cfg(target_os = "linux")]
#[test]
fn keeps_within_the_affinity_mask() {
    let topology = Topology::discover();
    let domain = topology.domains().last().unwrap();
    let cpu = domain.cpus().last().unwrap();
    let json: Value = printed("taskset", &["-c", &cpu.to_string(), SURESTEP, "topology", "--json"]).parse().unwrap();
    assert_eq!(json, json!({"domains": [{"id": domain.id().0, "cpus": [cpu]}], "threads": 1}));
}

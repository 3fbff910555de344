//! The layer table, and the check that holds the crates to it.

use anyhow::{Result, ensure};
use cargo_metadata::DependencyKind;
use xshell::Shell;

use crate::workspace;

/// Any crate may depend on these, which stand between it and the state of the process.
const FOUNDATIONS: [&str; 2] = ["float", "fork"];

/// Each crate, and the other workspace crates that it may depend on, without the `surestep-` prefix.
const LAYERS: &[(&str, &[&str])] = &[
    ("float", &[]),
    ("fork", &[]),
    ("resource", &[]),
    ("liveness", &["resource"]),
    ("ir", &[]),
    ("pointwise", &["ir"]),
    ("plan", &["ir", "pointwise", "liveness"]),
    ("native", &["pointwise"]),
    ("cpu", &[]),
    ("fusion", &[]),
    ("scheduler", &[]),
    ("amdgpu", &["pointwise", "scheduler"]),
    ("cuda", &["pointwise", "plan"]),
    ("runtime", &["cuda", "resource", "liveness", "ir", "pointwise", "plan", "native", "cpu", "fusion"]),
    (
        "surestep",
        &[
            "resource",
            "liveness",
            "ir",
            "pointwise",
            "plan",
            "native",
            "cpu",
            "fusion",
            "scheduler",
            "amdgpu",
            "cuda",
            "runtime",
        ],
    ),
    ("cli", &["surestep"]),
    ("python", &["surestep"]),
];

pub(crate) fn check(shell: &Shell) -> Result<()> {
    let faults: Vec<_> = workspace::shipped(shell)?
        .iter()
        .flat_map(|package| {
            let local = package.dependencies.iter().filter(|dependency| dependency.path.is_some());
            let shipped = local.filter(|dependency| dependency.kind != DependencyKind::Development);
            faults(&package.name, shipped.map(|dependency| dependency.name.as_str()))
        })
        .collect();
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

fn faults<'a>(package: &str, dependencies: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let Some((_, allowed)) = LAYERS.iter().find(|(name, _)| *name == short(package)) else {
        return vec![format!("{package} is not in the layer table")];
    };
    let is_allowed = |name| allowed.contains(&name) || FOUNDATIONS.contains(&name);
    let forbidden = dependencies.into_iter().filter(|dependency| !is_allowed(short(dependency)));
    forbidden.map(|dependency| format!("{package} may not depend on {dependency}")).collect()
}

fn short(name: &str) -> &str {
    name.strip_prefix("surestep-").unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::faults;

    #[test]
    fn names_a_dependency_that_crosses_layers() {
        let found = faults("surestep-native", ["surestep-pointwise", "surestep-cpu"]);
        assert_eq!(found, ["surestep-native may not depend on surestep-cpu"]);
    }

    #[test]
    fn names_a_crate_outside_the_table() {
        assert_eq!(faults("surestep-extra", []), ["surestep-extra is not in the layer table"]);
    }
}

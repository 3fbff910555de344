//! Routes give the model's verdicts, and say why not.

use std::cell::Cell;

use proptest::sample::select;
use surestep_resource::{Budget, EndpointId, Ledger, LinkId, Placement, RoleId, Route, Schedule};

use crate::{for_all, generate, model};

#[test]
fn verdicts_equal_the_models() {
    let allowed = Cell::new(0);
    let cases = (generate::valid(), select(&["pcie", "pcie", "PCIe"]), select(&[0, 12, 13, u64::MAX]));
    for_all(300, cases, |(schedule, realization, bytes)| {
        let admitted = Schedule { leases: vec![], ..schedule }.admit(Budget::DEFAULT).unwrap();
        let ledger = Ledger::from(admitted.clone());
        for choice in 0..8 * 8 * 8 {
            let (source, destination, link) = (RoleId(choice / 64), RoleId(choice / 8 % 8), LinkId(choice % 8));
            let route = Route { source, destination, link, realization, bytes };
            let verdict = admitted.route(route);
            assert_eq!(
                verdict.as_ref().ok().map(|hop| hop.id),
                model::allows(admitted.schedule(), route).then_some(link)
            );
            assert_eq!(ledger.route(route), verdict);
            allowed.set(allowed.get() + usize::from(verdict.is_ok()));
        }
    });
    assert!(allowed.get() > 100, "only {} routes were allowed", allowed.get());
}

#[test]
fn each_refusal_says_why() {
    let place = |id| Placement { role: RoleId(id), endpoint: EndpointId(id), capability: "compute".into() };
    let schedule = Schedule { graph: generate::graph(1, 64), placements: vec![place(0), place(1)], leases: vec![] };
    let admitted = schedule.admit(Budget::DEFAULT).unwrap();
    let good = Route { source: RoleId(0), destination: RoleId(1), link: LinkId(0), realization: "pcie", bytes: 64 };
    assert_eq!(admitted.route(good).unwrap().id, LinkId(0));
    let refusals = [
        Route { destination: RoleId(9), ..good },
        Route { link: LinkId(9), ..good },
        Route { link: LinkId(1), ..good },
        Route { realization: "xgmi", ..good },
        Route { source: RoleId(1), destination: RoleId(0), link: LinkId(1), bytes: 0, ..good },
        Route { bytes: 65, ..good },
    ];
    insta::assert_snapshot!(refusals.map(|route| admitted.route(route).unwrap_err().to_string()).join("\n"), @r#"
    role 9 is not placed
    link 9 does not exist
    link 1 runs from endpoint 1 to 0, but the roles need 0 to 1
    link 0 is "pcie", not "xgmi"
    link 1 has no established envelope: "not measured"
    link 0 carries at most 64 bytes, not 65
    "#);
}

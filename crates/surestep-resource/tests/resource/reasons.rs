//! What each refusal says.

use surestep_resource::{Budget, DomainId, EndpointId, Placement, RoleId, Schedule, Unit};

use crate::admission::on_one_pool;

#[test]
fn each_stage_hides_the_later_ones_and_names_its_entry() {
    let mut schedule = on_one_pool(20, (1..=7).map(|bytes| (bytes, bytes / 2..9)));
    let faults: [fn(&mut Schedule); 6] = [
        |_| {},
        |schedule| (schedule.leases[5].domain, schedule.leases[5].unit) = (DomainId(1), Unit::BandwidthBytesPerSecond),
        |schedule| schedule.leases[6].unit = Unit::BandwidthBytesPerSecond,
        |schedule| {
            schedule.placements.push(Placement { role: RoleId(4), endpoint: EndpointId(1), capability: "dma".into() });
        },
        |schedule| schedule.graph.links[1].destination = EndpointId(0),
        |schedule| schedule.graph.endpoints[1].identity = "device1".into(),
    ];
    let mut messages = Vec::from(faults.map(|fault| {
        fault(&mut schedule);
        schedule.check(Budget::DEFAULT).unwrap_err().to_string()
    }));
    let budgets = [Budget { entries: 23, pairs: 528 }, Budget { entries: 22, pairs: 529 }];
    messages.extend(budgets.map(|budget| schedule.check(budget).unwrap_err().to_string()));
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_refused_schedule_is_handed_back() {
    let schedule = on_one_pool(1, [(2, 0..1)]);
    assert_eq!(schedule.clone().admit(Budget::DEFAULT).unwrap_err().into_schedule(), schedule);
}

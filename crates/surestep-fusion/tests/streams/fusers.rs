//! What a fuser may propose, which proposal wins, and what a run is given.

use surestep_fusion::{Call, Error, Execution, Extent, Group, Limits, ProposalFault, Status, Stream, Tensor};

use crate::tokens::{Token, UNFUSABLE, below, call, greedy, run_chain, scripted, tensor};

fn proposing(groups: &[&[usize]]) -> Stream<Token> {
    let groups: Vec<_> = groups.iter().map(|group| Group::fused(group.iter().copied()).ended_by("a rule")).collect();
    Stream::default().with_fuser(scripted("fixed", |_| Status::Open, move |_| groups.clone()))
}

#[test]
fn a_faulty_proposal_is_refused_and_nothing_is_stored() {
    let cases: [(&[&[usize]], _); 5] = [
        (&[&[0], &[]], ProposalFault::EmptyGroup),
        (&[&[0, 3]], ProposalFault::NotOffered(3)),
        (&[&[0, 1], &[1]], ProposalFault::Repeated(1)),
        (&[&[0, 2]], ProposalFault::Skipped(1)),
        (&[&[1], &[0]], ProposalFault::OutOfOrder { reader: 1, writer: 0 }),
    ];
    for (groups, fault) in cases {
        let mut stream = proposing(groups);
        assert_eq!(run_chain(&mut stream, &[1, 2, 3]), Err(Error::Proposal { fuser: "fixed", fault }));
        assert_eq!((stream.queued().len(), stream.statistics().stored_plans), (3, 0));
    }
}

#[test]
fn the_proposal_that_saves_most_wins_and_ties_go_to_the_first_fuser() {
    let mut stream = Stream::default().with_fuser(below("narrow", 5)).with_fuser(below("wide", 10));
    assert!(run_chain(&mut stream, &[1, 2, 7, 20]).unwrap()[0].contains("fused by wide"));
    assert!(run_chain(&mut stream, &[1, 2, 20]).unwrap()[0].contains("fused by narrow"));
}

#[test]
fn after_reordering_the_last_use_belongs_to_the_kernel_that_runs_last() {
    let mut stream = proposing(&[&[1], &[0]]);
    stream.record(call(1, &[tensor(0).read()], &[tensor(1)]), |_| {}).unwrap();
    stream.record(call(2, &[tensor(0).last_use()], &[tensor(2)]), |_| {}).unwrap();
    let mut kernels = Vec::new();
    let run = |execution: Execution<'_, Token>| {
        for kernel in execution.plan().kernels() {
            kernels.push((
                kernel.operations()[0],
                kernel.inputs()[0].is_last_use(),
                execution.ending(kernel).to_string(),
            ));
        }
    };
    stream.sync(run).unwrap();
    assert_eq!(kernels, [(1, false, "a rule".into()), (0, true, "a rule".into())]);
}

#[test]
fn each_run_gets_its_own_ids_extents_scalars_and_payloads() {
    let mut stream = greedy(Limits::default());
    let mut runs = Vec::new();
    let mut run = |mut execution: Execution<'_, Token>| {
        let ids: Vec<_> = execution.ids().map(|id| id.0).collect();
        let payload = execution.take_payload(0).unwrap();
        assert_eq!(execution.payload(0), None);
        let length = execution.extent(Extent::Symbol { tensor: 0, axis: 0 });
        runs.push(format!("{ids:?} {:?} {length} {:?} {payload}", execution.extents(), execution.scalars()));
    };
    for (first, length) in [(10, 3), (20, 0)] {
        let shapes = [[length], [length + 2], [1]];
        let [x, y, z] = [0, 1, 2].map(|index| Tensor { shape: &shapes[index], ..tensor(first + index as u64) });
        for (token, input, result) in [(1, x, y), (UNFUSABLE, y, z)] {
            let (scalars, payload) = (&[input.id.0 as u32], format!("line {}", result.id.0));
            stream.record(Call { scalars, payload, ..call(token, &[input.read()], &[result]) }, &mut run).unwrap();
        }
    }
    let expected = [
        "[10, 11] [3, 5] 3 [10] line 11",
        "[11, 12] [5, 1] 5 [11] line 12",
        "[20, 21] [0, 2] 0 [20] line 21",
        "[21, 22] [2, 1] 2 [21] line 22",
    ];
    assert_eq!(runs, expected);
    assert_eq!(stream.statistics().hits, 2);
}

#[test]
fn a_stream_can_move_to_another_thread_with_its_plans() {
    let mut stream = greedy(Limits::default());
    run_chain(&mut stream, &[1]).unwrap();
    let runs = std::thread::spawn(move || run_chain(&mut stream, &[1])).join().unwrap();
    assert!(runs.unwrap()[0].contains(": hit"));
}

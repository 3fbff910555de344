//! Worked cases, in the notation of [`crate::notation`].

use surestep_scheduler::Procedure::{self, Cooperative, Priority, RoundRobin, Sequential};

use crate::notation::{Program, schedule};

macro_rules! scenarios {
    ($($name:ident: $procedure:ident $program:literal => $expected:literal;)+) => {
        $(#[test]
        fn $name() {
            assert_eq!(schedule($procedure, $program), $expected);
        })+
    };
}

scenarios! {
    s01_streams_take_turns: RoundRobin "a1 a2 a3 | b1 | c1 c2" => "a1 b1 c1 a2 c2 a3";
    s02_scc_is_not_preempted: RoundRobin "a1+S a2 a3- a4 | b1 b2" => "a1 a2 a3 b1 a4 b2";
    s03_vcc_blocks_only_its_takers: RoundRobin "a1+V a2 a3- | b1+V b2- | c1 c2" => "a1 c1 a2 c2 a3 b1 b2";
    s04_each_take_needs_a_release: RoundRobin "a1+M a2+M a3- a4-M | b1+M b2-" => "a1 a2 a3 a4 b1 b2";
    s05_branch_waits_and_scc_does_not: RoundRobin "a1+M a2 a3- | b1+B b2- | c1+S c2-" => "a1 c1 c2 a2 a3 b1 b2";
    s06_branch_counts_under_other_locks: RoundRobin "a1+B a2+V a3+S a4- a5- a6 a7- | b1" => "a1 a2 a3 a4 a5 a6 a7 b1";
    s07_a_holder_may_wait: RoundRobin "a1+M a2+V a3- a4- | b1+V b2 b3-" => "a1 b1 b2 b3 a2 a3 a4";
    s08_rank_must_rise: RoundRobin "a1+V a2+M"
        => "stream 0, instruction 1, `a2`: M0 ranks below VCC, which the stream holds; lock M0 first";
    s09_unlock_names_the_top: RoundRobin "a1+V a2-S"
        => "stream 0, instruction 1, `a2`: unlocks SCC, but the stream's top lock is VCC";
    s09_unlock_needs_a_lock: RoundRobin "a1 a2-" => "stream 0, instruction 1, `a2`: there is nothing to unlock";
    s10_scc_may_not_leak: RoundRobin "a1+S a2 | b1" => "stream 0, instruction 0: the stream ended holding SCC";
    s11_vcc_may_not_leak: Sequential "a1+V a2 | b1 b2+V b3-" => "stream 0, instruction 0: the stream ended holding VCC";
    s12_leading_comments_come_first: Sequential "#x a1 #y a2 | #z b1" => "#x #z a1 #y a2 b1";
    s13_priority_takes_the_cheapest: Priority "a1 a2@2 a3 | b1@1 b2@2 b3 | c1@2" => "a1 b1 a2 a3 b2 b3 c1";
    s14_cooperative_stays_on_a_tie: Cooperative "a1 a2@2 a3 | b1@1 b2@2 b3 | c1@2" => "a1 b1 b2 b3 c1 a2 a3";

    a_read_needs_that_very_lock: RoundRobin "a1 | b1+B b2?V b3-"
        => "stream 1, instruction 1, `b2`: needs the VCC lock, which the stream does not hold";
    a_write_to_exec_needs_branch: RoundRobin "a1+S a2!B a3-"
        => "stream 0, instruction 1, `a2`: needs the Branch lock, which the stream does not hold";
    a_lock_covers_both_its_ends: RoundRobin "a1+V?V a2-?V" => "a1 a2";
    a_write_waits_for_the_holder: RoundRobin "a1+V a2 a3- | b1!V | c1!S!M" => "a1 c1 a2 a3 b1";
    a_write_keeps_to_rank: RoundRobin "a1+V a2!M a3-"
        => "stream 0, instruction 1, `a2`: M0 ranks below VCC, which the stream holds; lock M0 first";
    a_write_may_reach_down_its_own_stack: RoundRobin "a1+M a2+V a3!M a4- a5-" => "a1 a2 a3 a4 a5";
    a_lock_waits_for_what_it_writes_too: RoundRobin "a1+V a2 a3- | b1+S!V b2-" => "a1 a2 a3 b1 b2";
    a_leak_names_the_unmatched_take: RoundRobin "a1+M a2+V a3- #x a4+V a5+V a6-"
        => "stream 0, instruction 4: the stream ended holding VCC";
    comments_cost_no_turn: RoundRobin "a1 #x #y a2 | #z | b1 b2 #w" => "#z a1 #x #y b1 a2 b2 #w";
    a_comment_with_a_lock_is_a_marker: RoundRobin "a1+V a2 a3- | #take+V b1 #release-" => "a1 a2 a3 #take b1 #release";
    a_nested_scheduler_gets_one_turn: RoundRobin "(a1 a2 | b1 b2) | c1 c2" => "a1 c1 b1 c2 a2 b2";
    a_nested_head_is_priced_from_outside: Priority "(a1@3 | b1@1) | c1@2" => "b1 c1 a1";
    an_inner_lock_holds_off_the_outer_streams: RoundRobin "(a1+S a2 a3- | b1) | c1" => "a1 a2 a3 c1 b1";
    an_inner_error_names_the_leaf: RoundRobin "a1 | (b1 | (c1 c2-))"
        => "stream 2, instruction 1, `c2`: there is nothing to unlock";
}

#[test]
fn s15_an_inner_lock_keeps_its_extent() {
    for procedure in (0..200).flat_map(Procedure::all) {
        let trace = Program::parse(procedure, "(a1+M a2- | b1+V b2-) | c1 c2 c3+V c4-").run().unwrap();
        let at = |name| trace.iter().position(|(_, op)| op.name == name).unwrap();
        assert_eq!(trace.len(), 8);
        assert!(!(at("b1")..at("b2")).contains(&at("c3")), "{procedure:?} gave {trace:?}");
    }
}

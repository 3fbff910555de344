//! Stores at computed positions, with the result of making them one at a time in order.
//!
//! | Stores | Method |
//! |---|---|
//! | Add integers of 32 or 64 bits | Atomics, since their order does not matter |
//! | Replace, with many indices | Each index's last position is found first, and only that one stores |
//! | Any other | Each warp owns some of the table. It goes through all the indices, and makes its own stores in order |

use surestep_plan::grid::{Scatter, WARP};
use surestep_plan::ir::count;
use surestep_plan::ir::typed::Repeats;
use surestep_plan::{BufferId, Lookup};
use surestep_pointwise::Storage;
use surestep_pointwise::primitive::Primitive;

use super::function::{Function, MOST_POSITIONS, Pointer};
use super::writer::{Class, Condition, Register};
use super::{Launch, Module};
use crate::{Error, TARGET};

/// About how many warps share a scatter in order. Each reads every index.
const WARPS: usize = 1024;
/// How many loads of indices each has in flight.
const UNROLLED: usize = 8;

/// What each thread of a kernel with no order does.
#[derive(Clone, Copy)]
enum Task {
    Add,
    ClearWinner(BufferId),
    Compete(BufferId),
    StoreIfWinner(BufferId),
}

pub(super) fn write(module: &mut Module<'_>, scatter: &Scatter) -> Result<Vec<Launch>, Error> {
    let lookup = &scatter.lookup;
    Error::check_limit("elements stored through indices", count(&lookup.extents).max(lookup.extent), MOST_POSITIONS)?;
    let is_atomic = lookup.repeats == Some(Repeats::Add) && lookup.storage.is_integer() && lookup.storage.width() >= 4;
    let tasks = match scatter.winners {
        Some(winners) => vec![Task::ClearWinner(winners), Task::Compete(winners), Task::StoreIfWinner(winners)],
        None if is_atomic => vec![Task::Add],
        None => return Ok(vec![in_order(Function::new(module, vec![lookup.table.buffer]), scatter)?]),
    };
    tasks
        .into_iter()
        .map(|task| in_any_order(Function::new(module, vec![lookup.table.buffer]), scatter, task))
        .collect()
}

/// The index at a place in the lookup's loops, or 0 where the condition does not hold.
fn load_index(function: &mut Function<'_, '_>, lookup: &Lookup, condition: Condition, place: &[Register]) -> Register {
    let pointer = function.walk(&lookup.indices, place);
    function.load(condition, pointer, Storage::I64, 0)
}

fn resolve(function: &mut Function<'_, '_>, lookup: &Lookup, index: Register) -> Register {
    let resolved = function.resolve(index, lookup.extent, lookup.counts_back, lookup.is_checked);
    function.writer.word("cvt.u32.u64", &[&resolved])
}

/// The element at a place in the lookup's loops, and where it goes.
fn element(
    function: &mut Function<'_, '_>,
    lookup: &Lookup,
    condition: Condition,
    place: &[Register],
    index: Register,
) -> (Register, Pointer) {
    let (source, first) = (function.walk(&lookup.elements, place), function.walk(&lookup.table, place));
    (function.load(condition, source, lookup.storage, 0), function.advance(first, index, lookup.stride))
}

fn in_any_order(
    mut function: Function<'_, '_>,
    Scatter { lookup, index_axes, .. }: &Scatter,
    task: Task,
) -> Result<Launch, Error> {
    let stores = matches!(task, Task::Add | Task::StoreIfWinner(_));
    let extents = if stores { &lookup.extents[..] } else { &lookup.extents[..*index_axes] };
    let writer = &mut function.writer;
    let number = writer.word("mad.lo.s32", &[&function.block, &TARGET.threads, &function.thread]);
    let takes_part = Some(writer.predicate("setp.lt.u32", &[&number, &count(extents)]));
    let position = writer.word("div.u32", &[&number, &count(&extents[*index_axes..])]);
    let place = writer.unravel(number, extents);
    let given = load_index(&mut function, lookup, takes_part, &place);
    let index = resolve(&mut function, lookup, given);

    let winner = |function: &mut Function<'_, '_>, winners| {
        let first = function.start_of(winners);
        function.advance(first, index, size_of::<u32>() as isize)
    };
    match task {
        Task::Add => {
            let (value, target) = element(&mut function, lookup, takes_part, &place, index);
            function.store_atomically(takes_part, target, &format!("add.u{}", lookup.storage.lane().bits()), value);
        }
        Task::ClearWinner(winners) => {
            let (target, zero) = (winner(&mut function, winners), function.writer.constant(Class::Word, 0));
            function.store_atomically(takes_part, target, "and.b32", zero);
        }
        Task::Compete(winners) => {
            let target = winner(&mut function, winners);
            function.store_atomically(takes_part, target, "max.u32", position);
        }
        Task::StoreIfWinner(winners) => {
            let source = winner(&mut function, winners);
            let last = function.load(takes_part, source, Storage::U32, u32::MAX.into());
            let has_won = function.writer.predicate("setp.eq.u32", &[&last, &position]);
            let (value, target) = element(&mut function, lookup, Some(has_won), &place, index);
            function.store(Some(has_won), target, lookup.storage, value);
        }
    }
    function.finish(count(extents).div_ceil(TARGET.threads), TARGET.threads, 0)
}

/// A block is one warp. It owns the indices with one remainder, and 32 of the elements that each selects. So all stores
/// to one element come from one thread.
fn in_order(mut function: Function<'_, '_>, Scatter { lookup, index_axes, .. }: &Scatter) -> Result<Launch, Error> {
    let (index_shape, row_shape) = lookup.extents.split_at(*index_axes);
    let (positions, pieces) = (count(index_shape), count(row_shape).div_ceil(WARP));
    // Several indices become one by strides, which an odd number seldom divides.
    let owners = (WARPS / pieces).min(lookup.extent).min(positions) | 1;
    let (writer, lane) = (&mut function.writer, function.thread);
    let [piece, owner] = writer.digits(function.block, [pieces, owners])[..] else { unreachable!() };
    let in_row = writer.word("mad.lo.s32", &[&piece, &WARP, &lane]);
    let has_element = Some(writer.predicate("setp.lt.u32", &[&in_row, &count(row_shape)]));
    let row_place = writer.unravel(in_row, row_shape);

    let unrolled = UNROLLED.min(positions.div_ceil(WARP));
    let (looped, mut groups) = (writer.begin_loop(unrolled * WARP, positions), Vec::new());
    for group in 0..unrolled {
        let writer = &mut function.writer;
        let first = writer.word("add.s32", &[&looped.counter, &(group * WARP)]);
        let position = writer.word("add.s32", &[&first, &lane]);
        let (exists, place) =
            (writer.predicate("setp.lt.u32", &[&position, &positions]), writer.unravel(position, index_shape));
        groups.push((first, exists, load_index(&mut function, lookup, Some(exists), &place)));
    }
    for (first, exists, given) in groups {
        let index = resolve(&mut function, lookup, given);
        let writer = &mut function.writer;
        let remainder = writer.word("rem.u32", &[&index, &owners]);
        let matches = writer.predicate("setp.eq.u32", &[&remainder, &owner]);
        let is_own = writer.predicate("and.pred", &[&exists, &matches]);
        let waiting = writer.word("vote.sync.ballot.b32", &[&is_own, &u32::MAX]);

        // Each round takes the lowest lane that is waiting.
        let (next, done) = (writer.label(), writer.label());
        writer.place(next);
        let are_none = writer.predicate("setp.eq.u32", &[&waiting, &0]);
        writer.branch(Some(are_none), done);
        let below = writer.word("sub.s32", &[&waiting, &1]);
        let through = writer.word("xor.b32", &[&waiting, &below]);
        let past = writer.word("popc.b32", &[&through]);
        let lowest = writer.word("sub.s32", &[&past, &1]);
        writer.write(None, "and.b32", &[&waiting, &waiting, &below]);
        let (index, position) =
            (writer.shuffle("idx", index, &lowest, &u32::MAX), writer.word("add.s32", &[&first, &lowest]));
        let place = [writer.unravel(position, index_shape), row_place.clone()].concat();
        let (value, target) = element(&mut function, lookup, has_element, &place, index);
        combine(&mut function, lookup, has_element, target, value);
        function.writer.branch(None, next);
        function.writer.place(done);
    }
    function.writer.end_loop(looped);
    function.finish(pieces * owners, WARP, 0)
}

fn combine(
    function: &mut Function<'_, '_>,
    lookup: &Lookup,
    condition: Condition,
    target: Pointer,
    mut value: Register,
) {
    let storage = lookup.storage;
    if lookup.repeats == Some(Repeats::Add) {
        let add = match storage {
            Storage::Bool => Primitive::Or,
            _ if storage.is_float() => Primitive::Add,
            _ => Primitive::IntegerAdd,
        };
        let old = function.load(condition, target, storage, 0);
        value = function.writer.primitive(add, storage.lane(), [old, value, old]);
    }
    function.store(condition, target, storage, value);
}

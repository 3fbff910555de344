//! Lets a step read a small part of an array that it has patched, without making all of the new array.
//!
//! After `x[0] = a`, the column `x[:, 5]` is a view of the new `x`. It is rewritten as that column of the old `x`, with
//! its first element replaced by `a[5]`.

use surestep_ir::typed::{Kind, Requirement, TypedProgram, Unread, Value, ValueId};
use surestep_ir::{Coordinate, IndexMap, Shape, count};

use super::find::{MOST_PATCHES, SPARSENESS};

/// The program with such views rewritten, and the new id of each value.
pub(super) fn rewritten(old: &TypedProgram) -> (TypedProgram, Vec<ValueId>) {
    let (mut program, mut ids) = (TypedProgram::default(), Vec::<ValueId>::new());
    for value in old.values() {
        let mut value = Value { label: program.add_label(old[value.label].clone()), ..value.clone() };
        for operand in value.kind.operands_mut() {
            *operand = ids[operand.index()];
        }
        ids.push(read_through_patches(&mut program, &value).unwrap_or_else(|| program.push(value)));
    }
    let new = |id: ValueId| ids[id.index()];
    for own in &old.requirements {
        program.requirements.push(Requirement { holds: new(own.holds), subject: new(own.subject), ..own.clone() });
    }
    program.unread.extend(old.unread.iter().map(|own| Unread { value: new(own.value), ..own.clone() }));
    (program, ids)
}

/// Adds the rewritten form of `view`, if it is a small view of an input with a few updates.
fn read_through_patches(program: &mut TypedProgram, view: &Value) -> Option<ValueId> {
    let Kind::View(ref map, mut base) = view.kind else { return None };
    if !matches!(program[base].kind, Kind::Update(..)) || count(&view.shape) > count(&program[base].shape) / SPARSENESS
    {
        return None;
    }
    let (read, mut overlaps) = (runs(map, &view.shape)?, vec![]);
    for _ in 0..MOST_PATCHES {
        let Kind::Update(ref written, [older, patch]) = program[base].kind else { break };
        let patch_shape = &program[patch].shape;
        overlaps.extend(
            Overlap::of(&read, &runs(written, patch_shape)?, [view.shape.len(), patch_shape.len()])
                .map(|own| (own, patch)),
        );
        base = older;
    }
    if !matches!(program[base].kind, Kind::Input(..)) {
        return None;
    }
    let mut result = program.push(Value { kind: Kind::View(map.clone(), base), ..view.clone() });
    for (Overlap { shape, in_view, in_patch }, patch) in overlaps.into_iter().rev() {
        let elements = program.push(Value { kind: Kind::View(in_patch, patch), shape, ..view.clone() });
        result = program.push(Value { kind: Kind::Update(in_view, [result, elements]), ..view.clone() });
    }
    Some(result)
}

/// The positions that a view takes along one axis of its source.
#[derive(Clone, Copy)]
struct Run {
    start: isize,
    /// Not zero.
    step: isize,
    len: isize,
    /// The axis of the view that they lie along, unless there is only one.
    axis: Option<usize>,
}

/// `None` for a view that is empty, a diagonal or a broadcast.
fn runs(map: &IndexMap, shape: &[usize]) -> Option<Vec<Run>> {
    let followers = |axis| map.iter().filter(|coordinate| !coordinate.is_fixed() && coordinate.axis == axis).count();
    if shape.iter().enumerate().any(|(axis, &extent)| extent == 0 || followers(axis) != usize::from(extent > 1)) {
        return None;
    }
    let run = |&Coordinate { start, step, axis }: &Coordinate| match step {
        0 => Run { start: start as isize, step: 1, len: 1, axis: None },
        _ => Run { start: start as isize, step, len: shape[axis] as isize, axis: Some(axis) },
    };
    Some(map.iter().map(run).collect())
}

impl Run {
    /// Which of its positions this is, if it has it.
    fn find(self, position: isize) -> Option<isize> {
        let number = (position - self.start) / self.step;
        (self.start + number * self.step == position && (0..self.len).contains(&number)).then_some(number)
    }
}

/// The elements that a view and a patch have in common, with an axis for each of their source's.
struct Overlap {
    shape: Shape,
    in_view: IndexMap,
    in_patch: IndexMap,
}

impl Overlap {
    /// `ranks` are those of the view and of the patch.
    fn of(view: &[Run], patch: &[Run], ranks: [usize; 2]) -> Option<Self> {
        let mut maps = ranks.map(|rank| IndexMap::from_iter(vec![Coordinate::fixed(0); rank]));
        let mut shape = Shape::new();
        for (axis, (&read, &written)) in view.iter().zip(patch).enumerate() {
            // Those that two runs share are evenly spaced too.
            let shorter = if read.len < written.len { read } else { written };
            let positions = (0..shorter.len).map(|number| shorter.start + number * shorter.step);
            let mut shared = positions.filter_map(|position| Some([read.find(position)?, written.find(position)?]));
            let first = shared.next()?;
            let (second, len) = shared.next().map_or((first, 1), |second| (second, 2 + shared.count()));
            for (side, run) in [read, written].into_iter().enumerate() {
                if let Some(own_axis) = run.axis {
                    maps[side][own_axis] =
                        Coordinate::range(first[side] as usize, second[side] - first[side], len, axis);
                }
            }
            shape.push(len);
        }
        let [in_view, in_patch] = maps;
        Some(Self { shape, in_view, in_patch })
    }
}

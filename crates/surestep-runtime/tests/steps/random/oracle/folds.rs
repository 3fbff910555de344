//! Reductions and scans, in the orders of the language. Their figures are written out, so that a change of the
//! compiler's shows.

use surestep_ir::{Fold, Op, Operation, Reduction, Scalar, Storage, Tracked, inner_product};

use super::{Cell, Naive, Oracle, for_each_index};

/// The elements from `start` on along each of `axes`, in row-major order.
fn lane(array: &Naive, axes: &[usize], start: &[usize]) -> Vec<Cell> {
    let (mut cells, mut index) = (vec![], start.to_vec());
    for_each_index(&axes.iter().map(|&axis| array.shape[axis]).collect::<Vec<_>>(), |within| {
        for position in 0..axes.len() {
            index[axes[position]] = within[position];
        }
        cells.push(array.at(&index));
    });
    cells
}

impl Oracle {
    /// An element whose taint, if it has any, is that of the first tainted term, or else begins here.
    pub(super) fn made_of(&mut self, result: Tracked, terms: &[Cell], index: &[usize]) -> Cell {
        match terms.iter().find(|term| term.is_tainted()) {
            Some(term) if result.is_tainted => Cell { value: result.value, ..term.moved() },
            _ => self.begin(result, index),
        }
    }

    pub(super) fn reduce(&mut self, reduction: Reduction, operand: &Naive, axes: &[usize], storage: Storage) -> Naive {
        let mut shape = operand.shape.clone();
        for &axis in axes {
            shape[axis] = 1;
        }
        let extents: Vec<_> = axes.iter().map(|&axis| operand.shape[axis]).collect();
        Naive::from_fn(&shape, |index| {
            let cells = lane(operand, axes, index);
            let terms: Vec<_> = cells.iter().map(|cell| cell.tracked()).collect();
            let result = match reduction {
                Reduction::Sum | Reduction::Prod if storage.is_float() => {
                    float_fold(reduction, &terms, &extents, storage)
                }
                Reduction::Sum | Reduction::Prod => integer_fold(reduction, &terms, storage),
                Reduction::Min | Reduction::Max => {
                    terms.iter().copied().reduce(|a, b| pick(a, b, reduction == Reduction::Max)).unwrap()
                }
                Reduction::Any | Reduction::All => logical(&terms, reduction == Reduction::Any),
                other => panic!("a typed program has no `{}`", other.name()),
            };
            self.made_of(result, &cells, index)
        })
    }

    pub(super) fn product(&mut self, left: &Naive, right: &Naive, shape: &[usize], storage: Storage) -> Naive {
        let (row_axis, column_axis) = (shape.len() - 2, shape.len() - 1);
        Naive::from_fn(shape, |index| {
            let (row, column) = (lane(left, &[column_axis], index), lane(right, &[row_axis], index));
            let value = inner_product(storage, row.iter().zip(&column).map(|(a, b)| [a.value, b.value]));
            let terms = [row, column].concat();
            let is_tainted = !value.is_finite() || terms.iter().any(|term| term.is_tainted());
            self.made_of(Tracked { value, is_tainted }, &terms, index)
        })
    }

    pub(super) fn scan(&mut self, fold: Fold, is_reversed: bool, operand: &Naive, axis: usize) -> Naive {
        let combine = |earlier: Tracked, later: Tracked| match fold {
            Fold::Add => Operation::new(Op::Add, later.value.storage).evaluate([earlier, later, earlier]),
            Fold::Multiply => Operation::new(Op::Multiply, later.value.storage).evaluate([earlier, later, earlier]),
            Fold::Minimum => pick(earlier, later, is_reversed),
        };
        let (mut result, mut starts) = (operand.clone(), operand.shape.clone());
        starts[axis] = 1;
        for_each_index(&starts, |start| {
            let cells = lane(operand, &[axis], start);
            let running = scan_in_order(&cells.iter().map(|cell| cell.tracked()).collect::<Vec<_>>(), &combine);
            let (mut index, mut of_operand, mut own) = (start.to_vec(), None, None);
            for (position, running) in running.into_iter().enumerate() {
                index[axis] = position;
                of_operand = of_operand.or(cells[position].source);
                if running.is_tainted && of_operand.or(own).is_none() {
                    own = self.begin(running, &index).source;
                }
                let source = of_operand.or(own).filter(|_| running.is_tainted);
                result.cells[operand.position(&index)] = Cell { source, ..Cell::clean(running.value) };
            }
        });
        result
    }
}

/// The lesser or the greater. NaN wins, and -0 is below +0.
fn pick(a: Tracked, b: Tracked, wants_greater: bool) -> Tracked {
    let order = match a.value.to_integer() {
        Some(integer) => Some(integer).cmp(&b.value.to_integer()),
        None => a.value.to_f64().total_cmp(&b.value.to_f64()),
    };
    let takes_a = a.value.is_nan() || !b.value.is_nan() && order.is_gt() == wants_greater;
    Tracked { value: if takes_a { a.value } else { b.value }, is_tainted: a.is_tainted || b.is_tainted }
}

/// `any` if `decisive` is true, and `all` if it is false. One untainted decisive element hides the taint of the others.
fn logical(terms: &[Tracked], decisive: bool) -> Tracked {
    let is_decided = terms.iter().any(|term| term.value.is_true() == decisive);
    let is_settled = terms.iter().any(|term| term.value.is_true() == decisive && !term.is_tainted);
    Tracked {
        value: (is_decided == decisive).into(),
        is_tainted: !is_settled && terms.iter().any(|term| term.is_tainted),
    }
}

fn integer_fold(reduction: Reduction, terms: &[Tracked], storage: Storage) -> Tracked {
    let integers = terms.iter().map(|term| term.value.to_integer().unwrap());
    let (wrapped, exact) = match reduction {
        Reduction::Sum => (integers.clone().sum(), integers.sum()),
        _ => (integers.clone().fold(1, i128::wrapping_mul), integers.fold(1, i128::saturating_mul)),
    };
    let value = Scalar::from_integer(storage, wrapped);
    Tracked { value, is_tainted: value.to_integer() != Some(exact) || terms.iter().any(|term| term.is_tainted) }
}

/// One axis at a time, the last first. An infinite result is deliberate if one of its terms is.
fn float_fold(reduction: Reduction, terms: &[Tracked], extents: &[usize], storage: Storage) -> Tracked {
    let Some((&first, rest)) = extents.split_first() else { return terms[0] };
    let len = rest.iter().product::<usize>();
    let terms: Vec<_> =
        (0..first).map(|row| float_fold(reduction, &terms[row * len..][..len], rest, storage)).collect();
    // The binary64 sum or product of two float32s rounds to the same float32 as the exact one.
    let (identity, combine): (f64, fn(f64, f64) -> f64) = match (reduction, storage) {
        (Reduction::Sum, Storage::F64) => (0.0, |a, b| a + b),
        (Reduction::Prod, Storage::F64) => (1.0, |a, b| a * b),
        (Reduction::Sum, Storage::F32) => (0.0, |a, b| f64::from((a + b) as f32)),
        (Reduction::Prod, Storage::F32) => (1.0, |a, b| f64::from((a * b) as f32)),
        _ => panic!("a typed program has no {} of {storage}", reduction.name()),
    };
    let value = fold_in_order(&terms.iter().map(|term| term.value.to_f64()).collect::<Vec<_>>(), identity, combine);
    let is_deliberate = value.is_infinite() && terms.iter().any(|term| term.value.is_infinite());
    let is_tainted = terms.iter().any(|term| term.is_tainted) || !value.is_finite() && !is_deliberate;
    Tracked { value: Scalar::from_f64(storage, value), is_tainted }
}

fn fold_in_order(values: &[f64], identity: f64, combine: fn(f64, f64) -> f64) -> f64 {
    if values.len() > 512 {
        let blocks: Vec<_> = values.chunks(512).map(|block| fold_in_order(block, identity, combine)).collect();
        return fold_in_order(&blocks, identity, combine);
    }
    let mut chains = [identity; 16];
    for (position, &value) in values.iter().enumerate() {
        chains[position % 16] = combine(chains[position % 16], value);
    }
    for distance in [8, 4, 2, 1] {
        for chain in 0..distance {
            chains[chain] = combine(chains[chain], chains[chain + distance]);
        }
    }
    chains[0]
}

fn scan_in_order(terms: &[Tracked], combine: &dyn Fn(Tracked, Tracked) -> Tracked) -> Vec<Tracked> {
    let mut running = terms.to_vec();
    for position in (0..running.len()).filter(|position| position % 16 != 0) {
        running[position] = combine(running[position - 1], running[position]);
    }
    if running.len() > 16 {
        let totals: Vec<_> = (16..running.len()).step_by(16).map(|start| running[start - 1]).collect();
        let before = scan_in_order(&totals, combine);
        for position in 16..running.len() {
            running[position] = combine(before[position / 16 - 1], running[position]);
        }
    }
    running
}

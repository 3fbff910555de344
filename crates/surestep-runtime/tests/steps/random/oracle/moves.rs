//! The kinds of value that choose and move elements.

use surestep_ir::typed::Repeats;
use surestep_ir::{IndexMap, Op, Operation, Scalar, Tracked};

use super::{Breach, Cell, Naive, Oracle, Passage, Source, for_each_index};

fn mapped(map: &IndexMap, index: &[usize]) -> Vec<usize> {
    let mut source = vec![];
    for coordinate in map.iter() {
        let steps = if coordinate.step == 0 { 0 } else { index[coordinate.axis] };
        source.push(coordinate.start.strict_add_signed(coordinate.step * steps as isize));
    }
    source
}

pub(super) fn view(source: &Naive, map: &IndexMap, shape: &[usize]) -> Naive {
    Naive::from_fn(shape, |index| source.at(&mapped(map, index)).moved())
}

pub(super) fn reshape(source: &Naive, shape: &[usize]) -> Naive {
    assert_eq!(source.cells.len(), shape.iter().product::<usize>());
    Naive { shape: shape.to_vec(), cells: source.cells.iter().map(|cell| cell.moved()).collect() }
}

pub(super) fn windows(source: &Naive, axis: usize, shape: &[usize]) -> Naive {
    Naive::from_fn(shape, |index| {
        let (within, mut start) = (index[index.len() - 1], index[..index.len() - 1].to_vec());
        start[axis] += within;
        source.at(&start).moved()
    })
}

pub(super) fn join(sources: &[&Naive], axis: usize, shape: &[usize]) -> Naive {
    Naive::from_fn(shape, |index| {
        let (mut index, mut source) = (index.to_vec(), 0);
        while index[axis] >= sources[source].shape[axis] {
            index[axis] -= sources[source].shape[axis];
            source += 1;
        }
        sources[source].at(&index).moved()
    })
}

/// The element of an array of this shape that element `index` of a gather takes.
fn chosen(shape: &[usize], axes: &[usize], indices: &[&Naive], index: &[usize]) -> Vec<usize> {
    let (outer, inner) = index.split_at(indices[0].shape.len());
    let (mut chosen, mut inner) = (vec![], inner.iter());
    for (axis, &extent) in shape.iter().enumerate() {
        chosen.push(match axes.iter().position(|&own| own == axis) {
            Some(position) => match indices[position].at(outer).value.bits as i64 {
                negative @ ..0 => (negative + extent as i64) as usize,
                position => position as usize,
            },
            None => *inner.next().unwrap(),
        });
    }
    chosen
}

impl Oracle {
    pub(super) fn update(&mut self, base: &Naive, map: &IndexMap, patch: &Naive) -> Naive {
        let mut result = reshape(base, &base.shape);
        for_each_index(&patch.shape, |index| {
            let (mut cell, target) = (patch.at(index), mapped(map, index));
            if let Some(source) = cell.source.filter(|_| cell.passage != Passage::Other) {
                self.sources.push(Source { index: target.clone(), ..self.sources[source as usize].clone() });
                (cell.source, cell.passage) = (Some(self.sources.len() as u32 - 1), Passage::Assigned);
            }
            result.cells[base.position(&target)] = cell;
        });
        result
    }

    fn check_range(&self, shape: &[usize], axes: &[usize], indices: &[&Naive]) -> Result<(), Breach> {
        for (&axis, indices) in axes.iter().zip(indices) {
            let extent = shape[axis];
            let is_outside = |cell: &Cell| !(-(extent as i64)..extent as i64).contains(&(cell.value.bits as i64));
            if let Some(element) = indices.cells.iter().position(is_outside) {
                let fault = format!("out of range for axis {axis} of extent {extent}");
                return Err(self.breach(indices.cells[element].value, fault, indices.index_of(element)));
            }
        }
        Ok(())
    }

    pub(super) fn gather(
        &self,
        source: &Naive,
        axes: &[usize],
        indices: &[&Naive],
        shape: &[usize],
    ) -> Result<Naive, Breach> {
        self.check_range(&source.shape, axes, indices)?;
        Ok(Naive::from_fn(shape, |index| {
            let cell = source.at(&chosen(&source.shape, axes, indices, index));
            let index_taint = indices.iter().find_map(|indices| indices.at(&index[..indices.shape.len()]).source);
            Cell { source: index_taint.or(cell.source), ..cell.moved() }
        }))
    }

    pub(super) fn scatter(&mut self, repeats: Repeats, axes: &[usize], operands: &[&Naive]) -> Result<Naive, Breach> {
        let (base, values, indices) = (operands[0], operands[1], &operands[2..]);
        self.check_range(&base.shape, axes, indices)?;
        // For each element, itself and then each value that goes to it.
        let mut terms: Vec<_> = base.cells.iter().map(|&cell| vec![cell]).collect();
        for_each_index(&values.shape, |index| {
            terms[base.position(&chosen(&base.shape, axes, indices, index))].push(values.at(index));
        });
        Ok(Naive::from_fn(&base.shape, |index| {
            let terms = &terms[base.position(index)];
            match repeats {
                Repeats::Replace => terms[terms.len() - 1].moved(),
                Repeats::Add => self.made_of(total(terms), terms, index),
            }
        }))
    }
}

/// Floats are added in order, and only the last total of integers has to fit.
fn total(terms: &[Cell]) -> Tracked {
    let storage = terms[0].value.storage;
    if storage.is_integer() {
        let exact = terms.iter().map(|term| term.value.to_integer().unwrap()).sum();
        let value = Scalar::from_integer(storage, exact);
        return Tracked {
            value,
            is_tainted: value.to_integer() != Some(exact) || terms.iter().any(|term| term.is_tainted()),
        };
    }
    let add = Operation::new(Op::Add, storage);
    terms[1..].iter().fold(terms[0].tracked(), |total, term| add.evaluate([total, term.tracked(), total]))
}

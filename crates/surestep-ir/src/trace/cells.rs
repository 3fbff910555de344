//! Arrays that can be changed, though no value of the program can.
//!
//! An array is a view on a *cell*, which stands for NumPy's buffer. A cell holds the values that are its elements now,
//! and a store gives it new ones. Every view on the cell reads those from then on.

use std::sync::Arc;

use super::alias::Path;
use super::real::Real;
use super::tensor::Tensor;
use super::{Fault, Object, Result, Tracer};
use crate::typed::ValueId;
use crate::{Shape, Storage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct CellId(u32);

impl CellId {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// An array, a NumPy scalar or a Python number that is known only when the step runs. Its clones are the same array.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub(super) cell: CellId,
    /// How it sees the cell, unless it is the whole.
    pub(super) path: Option<Arc<Path>>,
    pub(super) class: Class,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// A Python number.
    Weak,
    /// A NumPy scalar, which `+=` replaces rather than changes.
    Scalar,
    Writable,
    ReadOnly,
}

impl Array {
    /// What it shares with every view on the same memory.
    pub(crate) fn cell_id(&self) -> CellId {
        self.cell
    }

    pub(crate) fn is_weak(&self) -> bool {
        self.class == Class::Weak
    }

    pub(crate) fn is_scalar(&self) -> bool {
        matches!(self.class, Class::Weak | Class::Scalar)
    }

    /// The same array, as one that nothing can be stored in.
    pub(crate) fn read_only(self) -> Self {
        Self { class: Class::ReadOnly, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Cell {
    pub(super) re: ValueId,
    pub(super) im: Option<ValueId>,
    /// NumPy may not have laid it out in row-major order, since a result follows the layout of the operands.
    pub(super) may_be_permuted: bool,
    /// A `reshape` of such a cell may or may not share its memory. This is the first of the cells that may.
    pub(super) family: CellId,
    /// The stores in the family when this cell was last known to be right.
    stores_seen: u32,
    /// In the first of a family, the stores in all of it.
    stores: u32,
}

impl Cell {
    pub(super) fn parts(self) -> impl Iterator<Item = ValueId> {
        [self.re].into_iter().chain(self.im)
    }
}

#[derive(Debug)]
pub(super) struct Cells {
    pub(super) all: Vec<Cell>,
    /// Whether the present call has read an array that may not be in row-major order.
    pub(super) has_read_permuted: bool,
}

impl Cells {
    pub(super) fn new() -> Self {
        Self { all: Vec::with_capacity(32), has_read_permuted: false }
    }

    pub(super) fn start_call(&mut self) {
        self.has_read_permuted = false;
    }

    pub(super) fn add(&mut self, re: ValueId, im: Option<ValueId>, may_be_permuted: bool) -> CellId {
        let id = CellId(self.all.len() as u32);
        self.all.push(Cell { re, im, may_be_permuted, family: id, stores_seen: 0, stores: 0 });
        id
    }

    /// Notes that the new cell may share the memory of the old.
    pub(super) fn may_share(&mut self, new: CellId, old: CellId) {
        let Cell { family, stores_seen, .. } = self.all[old.index()];
        self.all[new.index()] = Cell { family, stores_seen, ..self.all[new.index()] };
    }

    pub(super) fn store(&mut self, id: CellId, re: ValueId, im: Option<ValueId>) {
        let family = self.all[id.index()].family;
        self.all[family.index()].stores += 1;
        let stores_seen = self.all[family.index()].stores;
        self.all[id.index()] = Cell { re, im, stores_seen, ..self.all[id.index()] };
    }

    pub(super) fn is_in_doubt(&self, id: CellId) -> bool {
        let cell = self.all[id.index()];
        cell.stores_seen != self.all[cell.family.index()].stores
    }
}

impl Tracer {
    pub(super) fn new_array(&self, tensor: Tensor<'_>, class: Class) -> Array {
        let mut cells = self.cells.borrow_mut();
        let may_be_permuted =
            cells.has_read_permuted && tensor.shape().iter().filter(|&&extent| extent > 1).count() > 1;
        Array { cell: cells.add(tensor.re.id, tensor.im.map(|im| im.id), may_be_permuted), path: None, class }
    }

    /// A new array with these elements, even if it has no axes.
    pub(crate) fn array<'t>(&'t self, tensor: impl Into<Tensor<'t>>) -> Object {
        Object::Array(self.new_array(tensor.into(), Class::Writable))
    }

    /// A function's result: a new array, or a NumPy scalar if it has no axes.
    pub(crate) fn object<'t>(&'t self, tensor: impl Into<Tensor<'t>>) -> Object {
        let tensor = tensor.into();
        Object::Array(self.new_array(tensor, if tensor.rank() == 0 { Class::Scalar } else { Class::Writable }))
    }

    /// A Python number.
    pub(super) fn weak<'t>(&'t self, tensor: impl Into<Tensor<'t>>) -> Object {
        Object::Array(self.new_array(tensor.into(), Class::Weak))
    }

    /// The object as `np.asarray` gives it, which is itself if it is an array.
    pub(crate) fn as_array(&self, object: &Object) -> Result<Array> {
        match object {
            Object::Array(array) if !array.is_scalar() => Ok(array.clone()),
            _ => Ok(self.new_array(self.tensor(object)?, Class::Writable)),
        }
    }

    pub(super) fn contents(&self, cell: CellId) -> Tensor<'_> {
        let Cell { re, im, .. } = self.cells.borrow().all[cell.index()];
        let re = self.real(re);
        Tensor { re, im: im.map(|id| Real { id, ..re }) }
    }

    pub(crate) fn shape_of(&self, array: &Array) -> Shape {
        match &array.path {
            Some(path) => path.shape.clone(),
            None => self.contents(array.cell).shape(),
        }
    }

    pub(crate) fn storage_of(&self, array: &Array) -> Storage {
        let storage = self.contents(array.cell).storage();
        if array.path.as_ref().is_some_and(|path| path.part.is_some()) { storage.part() } else { storage }
    }

    /// The elements that an array has now.
    pub(crate) fn read(&self, array: &Array) -> Result<Tensor<'_>> {
        let whole = self.certain_contents(array.cell)?;
        if self.may_be_permuted(array) {
            self.cells.borrow_mut().has_read_permuted = true;
        }
        Ok(array.path.as_ref().map_or(whole, |path| path.read(whole)))
    }

    /// Gives an array these elements, which have its type and shape.
    pub(crate) fn write(&self, array: &Array, value: Tensor<'_>) -> Result<()> {
        if array.class != Class::Writable {
            return Err(self.error(Fault::ReadOnly));
        }
        let whole = self.certain_contents(array.cell)?;
        let changed = array.path.as_ref().map_or(value, |path| path.write(whole, value));
        if !changed.is(whole) {
            self.cells.borrow_mut().store(array.cell, changed.re.id, changed.im.map(|im| im.id));
        }
        Ok(())
    }

    pub(super) fn may_be_permuted(&self, array: &Array) -> bool {
        self.cells.borrow().all[array.cell.index()].may_be_permuted
            || array.path.as_ref().is_some_and(|path| path.is_permuted())
    }

    fn certain_contents(&self, cell: CellId) -> Result<Tensor<'_>> {
        if self.cells.borrow().is_in_doubt(cell) {
            return Err(self.error(Fault::UnknownAliasing));
        }
        Ok(self.contents(cell))
    }
}

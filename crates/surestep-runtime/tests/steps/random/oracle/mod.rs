//! What a typed program must give, worked out one element at a time from the documentation of each kind of value. It
//! shares no code with the planner.

mod folds;
mod moves;
mod verdict;

use surestep_ir::typed::{Kind, Label, Loop, TypedProgram, Value, ValueId};
use surestep_ir::{Operation, Part, Place, Scalar, Tracked};

pub(super) use self::verdict::{Breach, Verdict};

/// One element.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    pub(super) value: Scalar,
    /// If it is tainted, the position in [`Oracle::sources`] of where that began.
    source: Option<u32>,
    passage: Passage,
}

/// What has happened to an element since its taint began. A refusal names the cell that an operation's result went to.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Passage {
    /// Only elementwise operations that keep the shape.
    Computed,
    /// Those, and then only assignments to slices.
    Assigned,
    Other,
}

impl Cell {
    fn clean(value: Scalar) -> Self {
        Self { value, source: None, passage: Passage::Other }
    }

    fn is_tainted(self) -> bool {
        self.source.is_some()
    }

    fn tracked(self) -> Tracked {
        Tracked { value: self.value, is_tainted: self.is_tainted() }
    }

    fn moved(self) -> Self {
        Self { passage: Passage::Other, ..self }
    }
}

/// Where a taint began.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Source {
    /// The position of the input, if it is one.
    pub(super) input: Option<usize>,
    pub(super) place: Place,
    pub(super) index: Vec<usize>,
    pub(super) rounds: Vec<usize>,
}

/// Elements in row-major order.
#[derive(Clone, Debug, Default)]
pub(super) struct Naive {
    pub(super) shape: Vec<usize>,
    pub(super) cells: Vec<Cell>,
}

/// Calls `visit` with each index of a shape, in row-major order.
fn for_each_index(shape: &[usize], mut visit: impl FnMut(&[usize])) {
    let mut index = vec![0; shape.len()];
    for _ in 0..shape.iter().product() {
        visit(&index);
        for axis in (0..shape.len()).rev() {
            index[axis] += 1;
            if index[axis] < shape[axis] {
                break;
            }
            index[axis] = 0;
        }
    }
}

impl Naive {
    fn from_fn(shape: &[usize], mut cell: impl FnMut(&[usize]) -> Cell) -> Self {
        let mut cells = vec![];
        for_each_index(shape, |index| cells.push(cell(index)));
        Self { shape: shape.to_vec(), cells }
    }

    fn position(&self, index: &[usize]) -> usize {
        assert!(index.len() == self.shape.len());
        let mut position = 0;
        for axis in 0..index.len() {
            assert!(index[axis] < self.shape[axis], "{index:?} is outside {:?}", self.shape);
            position = position * self.shape[axis] + index[axis];
        }
        position
    }

    fn at(&self, index: &[usize]) -> Cell {
        self.cells[self.position(index)]
    }

    /// The element that a result with this index broadcasts from.
    fn broadcast_at(&self, index: &[usize]) -> Cell {
        let (added, mut position) = (index.len() - self.shape.len(), 0);
        for axis in 0..self.shape.len() {
            if self.shape[axis] != 1 {
                position = position * self.shape[axis] + index[added + axis];
            }
        }
        self.cells[position]
    }

    fn index_of(&self, mut element: usize) -> Vec<usize> {
        let mut index = self.shape.clone();
        for position in index.iter_mut().rev() {
            (*position, element) = (element % *position, element / *position);
        }
        index
    }
}

#[derive(Default)]
pub(super) struct Oracle {
    /// Every place where a taint began.
    pub(super) sources: Vec<Source>,
    /// The present round of each loop that is running.
    rounds: Vec<usize>,
    /// That of the value that is being worked out.
    label: Label,
    /// The first tainted assignment in a loop that nothing reads.
    unread_in_loop: Option<verdict::Offence>,
}

/// The elements of each part of an input.
pub(super) type Parts = Vec<Vec<Scalar>>;

impl Oracle {
    /// Every value of a whole program.
    pub(super) fn evaluate(&mut self, program: &TypedProgram, inputs: &[Parts]) -> Result<Vec<Naive>, Breach> {
        self.run(program, &mut |oracle, value, position, part| {
            let mut elements = inputs[position][part as usize].iter();
            Naive::from_fn(&value.shape, |index| {
                let cell = oracle.begin(Tracked::of(*elements.next().unwrap()), index);
                if let Some(source) = cell.source {
                    oracle.sources[source as usize].input = Some(position);
                }
                cell
            })
        })
    }

    fn run(
        &mut self,
        program: &TypedProgram,
        input: &mut dyn FnMut(&mut Self, &Value, usize, Part) -> Naive,
    ) -> Result<Vec<Naive>, Breach> {
        let (mut values, mut loop_results) = (Vec::<Naive>::new(), vec![]);
        for (id, value) in program.numbered_values() {
            self.label = program[value.label].clone();
            let (of, shape) = (|id: &ValueId| &values[id.index()], &value.shape[..]);
            let operands: Vec<_> = value.kind.operands().iter().map(of).collect();
            let mut results = vec![];
            let naive = match &value.kind {
                &Kind::Input(position, part) => input(self, value, position, part),
                &(Kind::Constant(bits) | Kind::Parameter(bits)) => Naive::from_fn(shape, |index| {
                    self.begin(Tracked::of(Scalar { storage: value.storage, bits }), index)
                }),
                Kind::Count => Naive::from_fn(shape, |index| Cell::clean((index[0] as i64).into())),
                Kind::Apply(operation, operands) => self.apply(*operation, operands.each_ref().map(of), shape),
                Kind::View(map, _) => moves::view(operands[0], map, shape),
                Kind::Reshape(_) | Kind::Materialize(_) => moves::reshape(operands[0], shape),
                Kind::Windows(axis, _) => moves::windows(operands[0], *axis, shape),
                Kind::Join(axis, _) => moves::join(&operands, *axis, shape),
                Kind::Update(map, _) => self.update(operands[0], map, operands[1]),
                Kind::Reduce(reduction, axes, _) => self.reduce(*reduction, operands[0], axes, value.storage),
                Kind::Scan { fold, is_reversed, axis, .. } => self.scan(*fold, *is_reversed, operands[0], *axis),
                Kind::Gather(axes, _) => self.gather(operands[0], axes, &operands[1..], shape)?,
                Kind::Scatter(repeats, axes, _) => self.scatter(*repeats, axes, &operands)?,
                Kind::Product(_) => self.product(operands[0], operands[1], shape, value.storage),
                Kind::Call(..) => panic!("text has no foreign calls"),
                Kind::Loop(repeated, _) => {
                    results = self.repeat(repeated, operands.into_iter().cloned().collect())?;
                    Naive::default()
                }
                Kind::Result(position, maker) => {
                    let results: &Vec<Naive> = &loop_results[maker.index()];
                    moves::reshape(&results[*position], shape)
                }
            };
            if !matches!(value.kind, Kind::Loop(..)) {
                assert_eq!(naive.shape, shape, "the shape of {value:?}");
                assert!(
                    naive.cells.first().is_none_or(|cell| cell.value.storage == value.storage),
                    "the type of {value:?}"
                );
            }
            values.push(naive);
            loop_results.push(results);
            for requirement in program.requirements.iter().filter(|own| own.holds.max(own.subject) == id) {
                self.label = program.label_of(requirement.holds).clone();
                self.require(requirement, &values)?;
            }
        }
        Ok(values)
    }

    /// An element whose taint, if it has any, begins here.
    fn begin(&mut self, Tracked { value, is_tainted }: Tracked, index: &[usize]) -> Cell {
        if !is_tainted {
            return Cell::clean(value);
        }
        let source = Source {
            input: None,
            place: self.label.place.clone(),
            index: index.to_vec(),
            rounds: self.label.rounds_within(&self.rounds),
        };
        self.sources.push(source);
        Cell { source: Some(self.sources.len() as u32 - 1), ..Cell::clean(value) }
    }

    fn apply(&mut self, operation: Operation, operands: [&Naive; 3], shape: &[usize]) -> Naive {
        let keeps_shape = operands.map(|operand| operand.shape == shape);
        Naive::from_fn(shape, |index| {
            let cells =
                [operands[0].broadcast_at(index), operands[1].broadcast_at(index), operands[2].broadcast_at(index)];
            let tracked = [cells[0].tracked(), cells[1].tracked(), cells[2].tracked()];
            let result = operation.evaluate(tracked);
            if !result.is_tainted {
                return Cell::clean(result.value);
            }
            match operation.tainting_operand(tracked) {
                Some(first) if keeps_shape[first] && cells[first].passage == Passage::Computed => {
                    Cell { value: result.value, ..cells[first] }
                }
                Some(first) => Cell { value: result.value, ..cells[first].moved() },
                None => Cell { passage: Passage::Computed, ..self.begin(result, index) },
            }
        })
    }

    fn repeat(&mut self, repeated: &Loop, mut inputs: Vec<Naive>) -> Result<Vec<Naive>, Breach> {
        for round in 0..repeated.count {
            self.rounds.push(repeated.first + round);
            let earlier = self.unread_in_loop.take();
            let values = self.run(&repeated.body, &mut |_, _, position, _| inputs[position].clone())?;
            let own = verdict::lowest(verdict::unread(&repeated.body, &values), Cell::is_tainted);
            self.unread_in_loop = earlier.or(own).or(self.unread_in_loop.take());
            for (input, carried) in inputs.iter_mut().zip(&repeated.carried) {
                *input = values[carried.index()].clone();
            }
            self.rounds.pop();
        }
        Ok(inputs)
    }
}

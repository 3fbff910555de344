//! Runs a formula on one element, both in the interpreter and as primitives.

use surestep_pointwise::nest::{Access, Effect, Formula, Locality, Memory, Nest, Step, Stream, StreamId, Term};
use surestep_pointwise::primitive::{Dataflow, Definition, Features, Pass};
use surestep_pointwise::{Scalar, Storage};

/// One element's loads and scalars, by their positions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Element {
    pub(crate) loads: Vec<Scalar>,
    pub(crate) scalars: Vec<Scalar>,
}

/// What an element stores, unless it fails or raises the alarm.
pub(crate) type Stored = Option<Vec<Scalar>>;

pub(crate) struct Machine {
    nest: Nest,
    passes: [(Pass, Dataflow); 3],
}

/// A load's stream is its position, and so is a store's.
struct Cells<'a> {
    loads: &'a [Scalar],
    stores: Vec<Scalar>,
}

impl Memory for Cells<'_> {
    fn load(&self, access: Access, _: usize, _: usize) -> Scalar {
        self.loads[access.stream.index()]
    }

    fn store(&mut self, _: Access, _: usize, _: usize, value: Scalar) {
        self.stores.push(value);
    }
}

impl Machine {
    pub(crate) fn new(formula: Formula, features: Features) -> Self {
        let passes =
            [Pass::Screen, Pass::Guarded, Pass::Complete].map(|pass| (pass, formula.lower(pass, features).unwrap()));
        for (_, dataflow) in &passes {
            for (id, definition) in dataflow.values() {
                match *definition {
                    Definition::Apply(primitive, _) => assert!(features.has(primitive, dataflow.operand_width(id))),
                    Definition::Call(..) | Definition::Magic(..) => {
                        assert!(features.calls && dataflow.uniform[id.index()])
                    }
                    _ => {}
                }
            }
        }
        let access = |position| Access { stream: StreamId(position), offset: 0 };
        let arrays = formula.terms().iter().map(|term| if let Term::Load(array, ..) = term { array + 1 } else { 0 });
        let nest = Nest {
            loads: (0..arrays.max().unwrap()).map(access).collect(),
            stores: vec![(access(0), Effect::Store); formula.stores.len()],
            streams: vec![Stream { storage: Storage::U8, step: Step::Fixed(1), locality: Locality::Near }],
            scalars: 0,
            formula,
        };
        Self { nest, passes }
    }

    pub(crate) fn interpret(&self, element: &Element) -> Stored {
        let scalars: Vec<_> = element.scalars.iter().map(|scalar| scalar.bits).collect();
        let mut cells = Cells { loads: &element.loads, stores: Vec::new() };
        self.nest.interpret(&scalars, 1, 1, &mut cells).then_some(cells.stores)
    }

    pub(crate) fn run(&self, pass: Pass, element: &Element) -> Stored {
        let dataflow = &self.passes[pass as usize].1;
        let mut bits = Vec::with_capacity(dataflow.definitions.len());
        for (id, definition) in dataflow.values() {
            let given = if matches!(definition, Definition::Load(..)) { &element.loads } else { &element.scalars };
            let width = dataflow.operand_width(id);
            bits.push(definition.evaluate_unguarded(
                width,
                |position| given[position].bits,
                |value| bits[value.index()],
            ));
        }
        let mut watched = dataflow.watched.iter().map(|word| dataflow.widths[word.index()].float(bits[word.index()]));
        let mut masks = dataflow.alarm.iter().chain(&dataflow.uniform_alarm).map(|mask| bits[mask.index()]);
        let stores = dataflow.stores.iter().zip(&self.nest.formula.stores).map(|((_, word), store)| {
            assert_eq!(dataflow.widths[word.index()], store.storage.lane());
            Scalar { storage: store.storage, bits: bits[word.index()] }
        });
        (watched.all(f64::is_finite) && masks.all(|mask| mask == 0)).then(|| stores.collect())
    }

    /// Each pass must give the interpreter's results or raise the alarm, which the last does only for a failure.
    #[track_caller]
    pub(crate) fn check(&self, element: &Element) {
        let expected = self.interpret(element);
        for (pass, _) in &self.passes {
            let found = self.run(*pass, element);
            let agrees = match (&found, &expected) {
                (Some(found), Some(expected)) => found.iter().zip(expected).all(|(a, b)| a.is_same(*b)),
                (None, Some(_)) => *pass != Pass::Complete,
                (found, None) => found.is_none(),
            };
            let formula = &self.nest.formula;
            assert!(agrees, "{pass:?} gave {found:x?}, not {expected:x?}, on {element:x?} in {formula:?}");
        }
    }
}

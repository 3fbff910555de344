//! Random arrays for one call of a nest, each with not a byte more than its stream may touch.

use fastrand::Rng;
use surestep_pointwise::nest::{Access, Effect, Memory, Nest, Step, StreamId, Term, WIDEST_VECTOR};
use surestep_pointwise::{Part, Scalar, Storage};

use super::random::pick;

const SPECIAL: [f64; 13] =
    [0.0, -0.0, 5e-324, 1e-40, -1.0, 2.5, 750.0, 3e9, 1e22, 1e300, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];

/// The data of one stream. Positions and strides count elements.
#[derive(Clone)]
pub(super) struct Array {
    pub(super) storage: Storage,
    pub(super) bytes: Vec<u8>,
    /// The position of the stream's own place at the first row and column. An offset can leave it outside the array.
    pub(super) origin: isize,
    pub(super) row_stride: isize,
    pub(super) column_stride: isize,
}

/// The arguments of one call, in memory that checks every index.
#[derive(Clone)]
pub(super) struct Arrays {
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) scalars: Vec<u64>,
    pub(super) streams: Vec<Array>,
}

impl Array {
    fn element(&self, access: Access, row: usize, column: usize) -> std::ops::Range<usize> {
        let moved = row as isize * self.row_stride + column as isize * self.column_stride;
        let start = (self.origin + moved + isize::from(access.offset)) as usize * self.storage.width();
        start..start + self.storage.width()
    }
}

impl Memory for Arrays {
    fn load(&self, access: Access, row: usize, column: usize) -> Scalar {
        let array = &self.streams[access.stream.index()];
        Scalar::read(array.storage, &array.bytes[array.element(access, row, column)], Part::Real)
    }

    fn store(&mut self, access: Access, row: usize, column: usize, value: Scalar) {
        let array = &mut self.streams[access.stream.index()];
        let element = array.element(access, row, column);
        value.write(&mut array.bytes[element], Part::Real);
    }
}

impl Arrays {
    /// The numbers are ordinary, apart from `specials` of those that are loaded and now and then a scalar.
    pub(super) fn new(random: &mut Rng, nest: &Nest, rows: usize, columns: usize, specials: usize) -> Self {
        let mut scalars = vec![0; nest.scalars];
        for term in nest.formula.terms() {
            if let &Term::Scalar(position, storage) = term {
                let is_special = specials > 0 && storage != Storage::Bool && random.u8(..8) == 0;
                scalars[position as usize] =
                    if is_special { special(random, storage) } else { ordinary(random, storage) }.bits;
            }
        }
        let streams = (0..nest.streams.len() as u32).map(|id| array(random, nest, StreamId(id), rows, columns));
        let mut arrays = Self { rows, columns, scalars, streams: streams.collect() };
        for _ in 0..specials {
            let access = pick(random, &nest.loads);
            let array = &mut arrays.streams[access.stream.index()];
            // The ends of a row have code of their own.
            let anywhere = random.usize(..columns);
            let element = array.element(access, random.usize(..rows), pick(random, &[0, anywhere, columns - 1]));
            special(random, array.storage).write(&mut array.bytes[element], Part::Real);
        }
        arrays
    }
}

/// A float is near 1, so that a long product stays finite, and has a full mantissa, so that another order gives other
/// bits. An integer fits every type, and is mostly odd, so that a long product is not 0.
fn ordinary(random: &mut Rng, storage: Storage) -> Scalar {
    match storage {
        Storage::Bool => random.bool().into(),
        _ if storage.is_float() => Scalar::from_f64(storage, 0.5 + random.f64()),
        _ => Scalar::from_integer(storage, random.i128(0..128) | i128::from(random.u8(..) > 0)),
    }
}

/// Any bits, or a value at which some operation changes its ways.
pub(super) fn special(random: &mut Rng, storage: Storage) -> Scalar {
    let width = storage.lane();
    match random.u8(..4) {
        // Any byte but 0 is true.
        _ if storage == Storage::Bool => Scalar { storage, bits: pick(random, &[0, 0, 1, 2, 0x80]) },
        0 => Scalar { storage, bits: random.u64(..) & width.ones() },
        1 => Scalar::from_integer(
            storage,
            pick(random, &[1, -1]) * (1 << random.u8(..=width.bits())) + random.i128(-1..=1),
        ),
        _ if storage.is_float() => Scalar::from_f64(storage, pick(random, &SPECIAL)),
        2 => Scalar::from_integer(storage, random.i128(-2..=2)),
        _ => Scalar::from_integer(storage, random.i128(-9..=66)),
    }
}

fn array(random: &mut Rng, nest: &Nest, id: StreamId, rows: usize, columns: usize) -> Array {
    let stream = nest.streams[id.index()];
    let stores = nest.stores.iter().filter(|(access, _)| access.stream == id);
    let effect = stores.clone().map(|&(_, effect)| effect).next();
    let [row_stride, column_stride] = strides(random, stream.step, effect, rows as isize, columns as isize);
    let mut array = Array { storage: stream.storage, bytes: vec![], origin: 0, row_stride, column_stride };

    let accesses = stores.map(|(access, _)| access).chain(nest.loads.iter().filter(|access| access.stream == id));
    let offsets: Vec<_> = accesses.map(|access| isize::from(access.offset)).collect();
    let (Some(lowest), Some(highest)) = (offsets.iter().min(), offsets.iter().max()) else { return array };
    let is_accumulated = matches!(effect, Some(Effect::Accumulate(_)));
    let room = if is_accumulated { columns.next_multiple_of(WIDEST_VECTOR) } else { columns };
    let (down, along) = ((rows as isize - 1) * row_stride, (room as isize - 1) * column_stride);
    let (first, last) = (lowest + down.min(0) + along.min(0), highest + down.max(0) + along.max(0));

    array.origin = -first;
    array.bytes = vec![0; (last - first + 1) as usize * stream.storage.width()];
    for element in array.bytes.chunks_mut(stream.storage.width()) {
        ordinary(random, stream.storage).write(element, Part::Real);
    }
    array
}

/// The row stride and the column stride. No element is stored twice, unless it is accumulated into.
fn strides(random: &mut Rng, step: Step, effect: Option<Effect>, rows: isize, columns: isize) -> [isize; 2] {
    let column_stride: isize = match step {
        Step::Fixed(step) => step.into(),
        Step::Strided => pick(random, &[1, 2, 17, 19, -1, -18]),
        Step::Transposed => return [1, pick(random, &[rows, rows + 3, -rows, 24])],
    };
    let dense = (columns * column_stride.abs()).max(1);
    // Streaming stores need rows that are aligned alike.
    let aligned = (dense as usize).next_multiple_of(WIDEST_VECTOR) as isize;
    let row_stride = match (random.u8(..8), effect) {
        (0, None) | (0..4, Some(Effect::Accumulate(_))) => 0,
        (1, None) => 1,
        (2, _) => dense + 3,
        (3, _) => -aligned,
        (4 | 5, _) => aligned,
        _ => dense,
    };
    [row_stride, column_stride]
}

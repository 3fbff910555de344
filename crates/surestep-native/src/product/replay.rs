//! Remembers the pieces of small products, since cutting one up takes as long as multiplying it.

use std::ops::Range;

use super::blocking::{Blocking, Result, Worker};
use super::pack::Pack;
use super::tiles::Tiles;
use super::{Matrices, ProductBlock};

/// Past this many multiplications, the cutting no longer counts.
const MOST_TERMS: usize = 1 << 22;
/// A thread forgets all that it remembers rather than go past these.
const MOST_RECORDINGS: usize = 32;
const MOST_PIECES: usize = 128;
/// While recording, the top three bits of an address say what it lies in: 1 to 3 for the block's matrices, and 4 for the
/// packing buffer. The others are an offset with a sign.
const ORIGIN_SHIFT: u32 = usize::BITS - 3;

#[derive(Clone, Copy, Debug)]
enum Piece {
    Pack(Pack),
    Multiply(Tiles),
    AddUp { totals: *const u8, count: usize, result: *mut u8 },
}

/// All of a block but its addresses.
type Geometry = ([usize; 4], [[isize; 3]; 3]);

#[derive(Debug)]
struct Recording {
    geometry: Geometry,
    /// `None` if they cannot be replayed.
    pieces: Option<Range<usize>>,
}

#[derive(Debug, Default)]
pub(super) struct Recordings {
    all: Vec<Recording>,
    pieces: Vec<Piece>,
}

// SAFETY: the addresses in the pieces are only offsets.
unsafe impl Send for Recordings {}
// SAFETY: as above.
unsafe impl Sync for Recordings {}

impl Recordings {
    /// Gives `worker` what [`Blocking::product`] would. Every call has the same `blocking`, but for its buffer.
    #[inline]
    pub(super) fn product(&mut self, blocking: &Blocking, block: &ProductBlock, worker: &mut impl Worker) -> Result {
        let &ProductBlock { batch, rows, columns, depth, left, right, result } = block;
        if [batch, rows, columns, depth].into_iter().fold(1, usize::saturating_mul) > MOST_TERMS {
            return blocking.product(block, worker);
        }
        let strides = |own: Matrices| [own.batch_stride, own.row_stride, own.column_stride];
        let geometry = ([batch, rows, columns, depth], [strides(left), strides(right), strides(result)]);
        let pieces = match self.all.iter().find(|recording| recording.geometry == geometry) {
            Some(recording) => recording.pieces.clone(),
            None => self.record(blocking, block, geometry)?,
        };
        let Some(pieces) = pieces else { return blocking.product(block, worker) };

        let starts = [left.address, right.address, result.address, blocking.packing];
        let place = |address: *const u8| {
            let origin = origin(address);
            starts[(origin - 1) % starts.len()].wrapping_add(address.addr().wrapping_sub(origin << ORIGIN_SHIFT))
        };
        let moved = |own: Matrices| Matrices { address: place(own.address), ..own };
        for piece in &self.pieces[pieces] {
            match *piece {
                Piece::Pack(pack) => worker.pack(&Pack { from: moved(pack.from), to: moved(pack.to), ..pack })?,
                Piece::Multiply(ref tiles) => {
                    let (left, right, result) = (moved(tiles.left), moved(tiles.right), moved(tiles.result));
                    worker.multiply(&Tiles { left, right, result, ..*tiles })?;
                }
                Piece::AddUp { totals, count, result } => worker.add_up(place(totals), count, place(result)),
            }
        }
        Ok(())
    }

    #[cold]
    fn record(
        &mut self,
        blocking: &Blocking,
        block: &ProductBlock,
        geometry: Geometry,
    ) -> std::result::Result<Option<Range<usize>>, crate::CompileError> {
        if self.all.len() == MOST_RECORDINGS || self.pieces.len() > MOST_PIECES / 2 {
            self.all.clear();
            self.pieces.clear();
        }
        let start = |origin: usize| std::ptr::without_provenance_mut(origin << ORIGIN_SHIFT);
        let at = |own: Matrices, origin: usize| Matrices { address: start(origin), ..own };
        let block =
            ProductBlock { left: at(block.left, 1), right: at(block.right, 2), result: at(block.result, 3), ..*block };
        let first = self.pieces.len();
        let mut recorder = Recorder { pieces: &mut self.pieces, room: MOST_PIECES / 2, is_whole: true };
        Blocking { packing: start(4), ..*blocking }.product(&block, &mut recorder)?;
        let pieces = recorder.is_whole.then_some(first..self.pieces.len());
        if pieces.is_none() {
            self.pieces.truncate(first);
        }
        self.all.push(Recording { geometry, pieces: pieces.clone() });
        Ok(pieces)
    }
}

/// What a recorded address lies in, or 0 if it is a real one.
#[inline]
fn origin(address: *const u8) -> usize {
    address.addr().wrapping_add(1 << (ORIGIN_SHIFT - 1)) >> ORIGIN_SHIFT
}

struct Recorder<'a> {
    pieces: &'a mut Vec<Piece>,
    room: usize,
    is_whole: bool,
}

impl Recorder<'_> {
    fn push(&mut self, piece: Piece) {
        self.is_whole &= self.room > 0;
        if self.is_whole {
            self.pieces.push(piece);
            self.room -= 1;
        }
    }
}

impl Worker for Recorder<'_> {
    fn pack(&mut self, pack: &Pack) -> Result {
        self.push(Piece::Pack(*pack));
        Ok(())
    }

    fn multiply(&mut self, tiles: &Tiles) -> Result {
        // An addition takes a constant as its left operand.
        self.is_whole &= (1..=4).contains(&origin(tiles.left.address));
        self.push(Piece::Multiply(*tiles));
        Ok(())
    }

    fn add_up(&mut self, totals: *const u8, count: usize, result: *mut u8) {
        self.push(Piece::AddUp { totals, count, result });
    }
}

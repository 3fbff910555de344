//! Which addresses are taken when, for finding the lowest hole without listing overlapping pairs.
//!
//! Time is cut into blocks, and the blocks are the leaves of a wide tree. A rectangle is recorded in the few nodes that
//! tile its time range. Nodes merge adjacent addresses, so a thousand tightly stacked buffers are one entry.

use super::problem::{Piece, Problem, align_up};

/// Children of a node. A wider tree has fewer lists to read for a short buffer, and more to write for a long one.
const FAN_OUT: usize = 8;
/// The most starts and ends that may fall strictly inside a block.
const BLOCK_EDGES: u32 = 64;

#[derive(Clone, Copy, Default)]
struct Run {
    low: u64,
    high: u64,
}

/// Sorted address ranges that neither overlap nor touch.
#[derive(Clone, Default)]
struct Runs(Vec<Run>);

impl Runs {
    /// Gives the work done.
    fn add(&mut self, mut run: Run) -> u64 {
        let first = self.0.partition_point(|other| other.high < run.low);
        let mut end = first;
        while let Some(other) = self.0.get(end).filter(|other| other.low <= run.high) {
            run = Run { low: run.low.min(other.low), high: run.high.max(other.high) };
            end += 1;
        }
        if first == end {
            self.0.insert(first, run);
        } else {
            self.0[first] = run;
            self.0.drain(first + 1..end);
        }
        16 + if end == first + 1 { 0 } else { (self.0.len() - first) as u64 / 8 }
    }
}

#[derive(Clone, Default)]
struct Node {
    /// Taken for the whole of the node's time.
    always: Runs,
    /// Taken at some point in the node's time, leaving out what an ancestor has in `always`.
    ever: Runs,
    /// In a leaf, the rectangles that cover only part of its time, by address.
    partial: Vec<Piece>,
}

/// The shape of the tree. Nodes are numbered level by level, leaves first.
struct Tree {
    block_of_section: Vec<u32>,
    /// The first section of each block, and then the section count.
    block_starts: Vec<u32>,
}

impl Tree {
    fn new(problem: &Problem) -> Self {
        let sections = problem.sections();
        let mut edges = vec![0; sections + 1];
        for piece in &problem.pieces {
            edges[piece.start as usize] += 1;
            edges[piece.end as usize] += 1;
        }
        let (mut block_starts, mut inside) = (vec![0], 0);
        for (section, slot) in (0..).zip(&mut edges[..sections]) {
            inside += if section == 0 { 0 } else { *slot };
            if inside > BLOCK_EDGES {
                block_starts.push(section);
                inside = 0;
            }
            *slot = block_starts.len() as u32 - 1;
        }
        block_starts.push(sections as u32);
        Self { block_of_section: edges, block_starts }
    }

    fn blocks(&self) -> usize {
        self.block_starts.len() - 1
    }

    fn nodes(&self) -> usize {
        std::iter::successors(Some(self.blocks()), |&width| (width > FAN_OUT).then(|| width.div_ceil(FAN_OUT))).sum()
    }

    /// Calls `visit` on the nodes that tile the piece's time with `true`, and on those that it only enters with `false`.
    #[inline]
    fn walk(&self, piece: &Piece, mut visit: impl FnMut(usize, bool)) {
        let block = |section: u32| self.block_of_section[section as usize] as usize;
        let mut touched = block(piece.start)..block(piece.end - 1) + 1;
        let mut whole = touched.start + usize::from(self.block_starts[touched.start] != piece.start)
            ..touched.end - usize::from(self.block_starts[touched.end] != piece.end);
        let (mut level, mut width) = (0, self.blocks());
        loop {
            let parents = whole.start.div_ceil(FAN_OUT)..whole.end / FAN_OUT;
            let top = width <= FAN_OUT;
            let mut node = touched.start;
            while node < touched.end {
                if !top && !parents.is_empty() && node == parents.start * FAN_OUT {
                    node = parents.end * FAN_OUT;
                } else {
                    visit(level + node, whole.contains(&node));
                    node += 1;
                }
            }
            if top {
                return;
            }
            (touched, whole) = (touched.start / FAN_OUT..touched.end.div_ceil(FAN_OUT), parents);
            (level, width) = (level + width, width.div_ceil(FAN_OUT));
        }
    }
}

/// A place in one sorted list that the piece with these bytes must clear.
struct Cursor {
    node: usize,
    list: List,
    next: usize,
    bytes: Run,
}

#[derive(Clone, Copy)]
enum List {
    Always,
    Ever,
    /// The node's partial rectangles that meet these sections.
    Partial(u32, u32),
}

pub(super) struct Occupancy {
    tree: Tree,
    nodes: Vec<Node>,
    cursors: Vec<Cursor>,
    /// List entries read and written so far.
    pub(super) work: u64,
}

impl Occupancy {
    pub(super) fn new(problem: &Problem) -> Self {
        let tree = Tree::new(problem);
        Self { nodes: vec![Node::default(); tree.nodes()], tree, cursors: Vec::new(), work: 0 }
    }

    pub(super) fn clear(&mut self) {
        for node in &mut self.nodes {
            node.always.0.clear();
            node.ever.0.clear();
            node.partial.clear();
        }
    }

    pub(super) fn insert(&mut self, pieces: &[Piece], offset: u64) {
        let leaves = self.tree.blocks();
        for piece in pieces {
            let run = Run { low: offset + piece.low, high: offset + piece.high };
            self.tree.walk(piece, |index, whole| {
                let node = &mut self.nodes[index];
                self.work += node.ever.add(run);
                if whole {
                    self.work += node.always.add(run);
                } else if index < leaves {
                    let at = node.partial.partition_point(|other| other.low <= run.low);
                    node.partial.insert(at, Piece { low: run.low, high: run.high, ..*piece });
                    self.work += 16;
                }
            });
        }
    }

    /// The lowest multiple of `alignment`, from `offset` up, at which the pieces meet nothing.
    pub(super) fn lowest_fit(&mut self, pieces: &[Piece], alignment: u64, mut offset: u64) -> u64 {
        self.open_cursors(pieces);
        let mut undisturbed = 0;
        let mut turn = 0;
        while undisturbed < self.cursors.len() {
            let cursor = &mut self.cursors[turn];
            let (before, mut first, bytes) = (offset, cursor.next, cursor.bytes);
            let node = &self.nodes[cursor.node];
            let clear = |offset: u64, high: u64| offset.max(align_up(high.saturating_sub(bytes.low), alignment));
            if let List::Partial(start, end) = cursor.list {
                while let Some(other) = node.partial.get(cursor.next).filter(|other| other.low < offset + bytes.high) {
                    let meets = (other.start < end) & (start < other.end);
                    offset = clear(offset, if meets { other.high } else { 0 });
                    cursor.next += 1;
                }
            } else {
                let runs = if matches!(cursor.list, List::Ever) { &node.ever.0 } else { &node.always.0 };
                if first == 0 && offset > 0 {
                    cursor.next = runs.partition_point(|run| run.high <= offset + bytes.low);
                    first = cursor.next;
                }
                while let Some(run) = runs.get(cursor.next).filter(|run| run.low < offset + bytes.high) {
                    offset = clear(offset, run.high);
                    cursor.next += 1;
                }
            }
            self.work += (cursor.next - first) as u64 + 16;
            undisturbed = if offset == before { undisturbed + 1 } else { 1 };
            turn = if turn + 1 == self.cursors.len() { 0 } else { turn + 1 };
        }
        offset
    }

    fn open_cursors(&mut self, pieces: &[Piece]) {
        self.cursors.clear();
        for piece in pieces {
            let bytes = Run { low: piece.low, high: piece.high };
            self.tree.walk(piece, |index, whole| {
                let node = &self.nodes[index];
                let mut open = |list, empty: bool| {
                    if !empty {
                        self.cursors.push(Cursor { node: index, list, next: 0, bytes });
                    }
                };
                if whole {
                    open(List::Ever, node.ever.0.is_empty());
                } else {
                    open(List::Always, node.always.0.is_empty());
                    open(List::Partial(piece.start, piece.end), node.partial.is_empty());
                }
            });
        }
    }
}

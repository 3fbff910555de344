//! Streams, their ids, and the way one starts another.

use std::fmt;

/// The number of a stream. A scheduler counts from 0, in the order in which streams are added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId(usize);

impl StreamId {
    /// The id of the stream with this number.
    pub const fn new(index: usize) -> Self {
        Self(index)
    }

    /// The stream's number.
    pub const fn index(self) -> usize {
        self.0
    }
}

impl fmt::Display for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stream {}", self.0)
    }
}

/// Writes its item in place: copying one that was just built field by field stalls the processor.
type Generator<'a, I> = Box<dyn FnMut(&mut Siblings<'a, I>, &mut Option<I>) + 'a>;

/// Lets a [generator](crate::Scheduler::add_generator) append streams to the scheduler that it was added to.
pub struct Siblings<'a, I> {
    pub(crate) added: Vec<Stream<'a, I>>,
}

impl<'a, I> Siblings<'a, I> {
    /// Appends a stream, like [`Scheduler::add_stream`](crate::Scheduler::add_stream).
    pub fn add_stream(&mut self, instructions: impl IntoIterator<Item = I, IntoIter: 'a>) {
        self.added.push(Stream::from_instructions(instructions));
    }

    /// Appends a stream, like [`Scheduler::add_generator`](crate::Scheduler::add_generator).
    pub fn add_generator(&mut self, generator: impl FnMut(&mut Self) -> Option<I> + 'a) {
        self.added.push(Stream::new(generator));
    }
}

impl<I> fmt::Debug for Siblings<'_, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Siblings").field("added", &self.added.len()).finish()
    }
}

/// A source of instructions, read one ahead.
pub(crate) struct Stream<'a, I> {
    /// Dropped when it ends, to free what it owns.
    generator: Option<Generator<'a, I>>,
    pub(crate) head: Option<I>,
    pulled: u64,
}

impl<'a, I> Stream<'a, I> {
    pub(crate) fn new(mut generator: impl FnMut(&mut Siblings<'a, I>) -> Option<I> + 'a) -> Self {
        let generator: Generator<'a, I> = Box::new(move |siblings, head| *head = generator(siblings));
        Self { generator: Some(generator), head: None, pulled: 0 }
    }

    pub(crate) fn from_instructions(instructions: impl IntoIterator<Item = I, IntoIter: 'a>) -> Self {
        let mut instructions = instructions.into_iter();
        Self::new(move |_| instructions.next())
    }

    /// Reads the next item into `head`, which stays empty at the end.
    #[inline]
    pub(crate) fn pull(&mut self, siblings: &mut Siblings<'a, I>) {
        if let Some(generator) = &mut self.generator {
            generator(siblings, &mut self.head);
        }
        match self.head {
            Some(_) => self.pulled += 1,
            None => self.generator = None,
        }
    }

    /// The place in the stream of the item that was pulled last.
    pub(crate) fn position(&self) -> Option<u64> {
        self.pulled.checked_sub(1)
    }
}

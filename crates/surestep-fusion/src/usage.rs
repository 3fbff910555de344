//! Checks that each tensor is made once, and not used after its release.
//!
//! Both faults show in relative form, and only checked operations are ever stored. So an operation that matches a
//! stored one needs no check, and a faulty one misses the moment it is recorded.

use crate::queue::Queue;
use crate::{Error, Operation, RelativeTensor};

#[derive(Default)]
pub(crate) struct UsageCheck {
    checked: usize,
    /// For each tensor of the checked operations, whether it has been released.
    released: Vec<bool>,
}

impl UsageCheck {
    #[inline]
    pub(crate) fn restart(&mut self) {
        self.checked = 0;
        self.released.clear();
    }

    /// Checks the operations queued since the last call. Restart after an error.
    pub(crate) fn catch_up<O: Operation>(&mut self, queue: &Queue<O>) -> Result<(), Error> {
        let id = |tensor: RelativeTensor<O::Element>| queue.bindings.tensors[tensor.index()].id;
        for operation in queue.operations().slice(self.checked..queue.len()).iter() {
            for tensor in operation.inputs().iter().map(|input| input.tensor()) {
                match self.released.get(tensor.index()) {
                    Some(true) => return Err(Error::UseAfterRelease(id(tensor))),
                    Some(false) => {}
                    None => self.released.push(false),
                }
            }
            for tensor in operation.results() {
                if tensor.index() < self.released.len() {
                    return Err(Error::ResultExists(id(tensor)));
                }
                self.released.push(false);
            }
            for input in operation.inputs() {
                self.released[input.tensor().index()] |= input.is_last_use();
            }
        }
        self.checked = queue.len();
        Ok(())
    }
}

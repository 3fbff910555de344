//! One element whose type is known only at run time.

use crate::Storage;

/// One real number or truth value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    /// Its type, which is not complex.
    pub storage: Storage,
    /// Its bits as they lie in memory, with zeros above them. A truth value is 0 or 1.
    pub bits: u64,
}

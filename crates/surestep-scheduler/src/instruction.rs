//! What the scheduler knows of an instruction.

use std::fmt;

use crate::dependency::{Dependency, DependencySet, LockOp};

/// An instruction, a bare lock marker, or a comment. Its text is used in errors only.
pub trait Instruction: fmt::Display {
    /// Its lock operation, and its use of the shared parts of the machine.
    fn effects(&self) -> Effects;

    /// Whether it is only a comment. A comment follows the instruction before it, costs no turn, and is not shown to
    /// observers. Anything with [`effects`](Self::effects) is scheduled as an instruction, whatever this says.
    fn is_comment(&self) -> bool {
        false
    }
}

/// At most one lock operation, and the dependencies that an instruction reads and writes.
///
/// Derive the reads and writes from the operands, implicit ones included. A lock that the author of a stream forgot
/// is then an error, and not wrong code.
///
/// ```
/// use surestep_scheduler::{Dependency::{Scc, Vcc}, Effects};
///
/// // s_and_saveexec_b64 s[0:1], vcc, as the last use of a comparison:
/// let effects = Effects::unlock(Vcc).reads(Vcc).writes(Scc).branches();
/// assert_eq!(effects.to_string(), "unlock VCC, needs Branch, needs VCC, writes SCC");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Effects {
    pub(crate) lock_op: Option<LockOp>,
    pub(crate) needs: DependencySet,
    pub(crate) writes: DependencySet,
}

impl Effects {
    /// Those of an instruction that touches nothing shared.
    pub const NONE: Self = Self::new(None);

    /// Just this lock operation, if any.
    pub const fn new(lock_op: Option<LockOp>) -> Self {
        Self { lock_op, needs: DependencySet::EMPTY, writes: DependencySet::EMPTY }
    }

    /// Just [`LockOp::Lock`].
    pub const fn lock(dependency: Dependency) -> Self {
        Self::new(Some(LockOp::Lock(dependency)))
    }

    /// Just [`LockOp::Unlock`].
    pub const fn unlock(dependency: Dependency) -> Self {
        Self::new(Some(LockOp::Unlock(dependency)))
    }

    /// Adds a read. The stream must hold that very lock, or take it with this instruction.
    pub const fn reads(self, dependency: Dependency) -> Self {
        Self { needs: self.needs.with(dependency), ..self }
    }

    /// Adds a write. A stream that does not hold the lock takes and releases it on the spot: the instruction waits for
    /// another holder, and is an error if the dependency ranks below its own stream's top lock.
    ///
    /// A write to [`Dependency::Branch`] outlasts the instruction, so it is the same as [`branches`](Self::branches).
    pub const fn writes(self, dependency: Dependency) -> Self {
        match dependency {
            Dependency::Branch => self.branches(),
            _ => Self { writes: self.writes.with(dependency), ..self },
        }
    }

    /// Marks a branch, a branch target or a write to the execution mask. The stream must hold [`Dependency::Branch`].
    pub const fn branches(self) -> Self {
        self.reads(Dependency::Branch)
    }

    /// The lock operation, if any.
    pub const fn lock_op(self) -> Option<LockOp> {
        self.lock_op
    }
}

/// Effects alone serve as a bare marker, or to put a question to a [`LockState`](crate::LockState).
impl Instruction for Effects {
    #[inline]
    fn effects(&self) -> Effects {
        *self
    }
}

impl<I: Instruction + ?Sized> Instruction for &I {
    fn effects(&self) -> Effects {
        I::effects(self)
    }

    fn is_comment(&self) -> bool {
        I::is_comment(self)
    }
}

impl fmt::Display for Effects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::from_iter(self.lock_op.map(|op| op.to_string()));
        parts.extend(self.needs.iter().map(|dependency| format!("needs {dependency}")));
        parts.extend(self.writes.iter().map(|dependency| format!("writes {dependency}")));
        if parts.is_empty() { f.pad("no effects") } else { f.pad(&parts.join(", ")) }
    }
}

//! What streams lock, and the operations on a lock.

use std::fmt;

/// A part of the machine that all streams share. The order is that of rank, lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Dependency {
    /// Control flow and the execution mask. Only its holder issues.
    Branch,
    /// The address register of indexed and local-memory operations. Other streams go on issuing.
    M0,
    /// The vector condition code: comparisons, carries and division. Other streams go on issuing.
    Vcc,
    /// The scalar condition code. Only its holder issues.
    Scc,
}

impl Dependency {
    /// Every dependency, by rising rank.
    pub const ALL: [Self; 4] = [Self::Branch, Self::M0, Self::Vcc, Self::Scc];

    /// Whether other streams may issue while one holds this.
    pub const fn is_preemptible(self) -> bool {
        matches!(self, Self::M0 | Self::Vcc)
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Branch => "Branch",
            Self::M0 => "M0",
            Self::Vcc => "VCC",
            Self::Scc => "SCC",
        })
    }
}

/// A change to a stream's stack of locks. The lock covers both the instruction that takes it and the one that
/// releases it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LockOp {
    /// Pushes a lock, which must rank no lower than the top one.
    Lock(Dependency),
    /// Pops the top lock, which must be this one.
    Unlock(Dependency),
    /// Pops the top lock, whichever it is.
    UnlockTop,
}

impl fmt::Display for LockOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lock(dependency) => write!(f, "lock {dependency}"),
            Self::Unlock(dependency) => write!(f, "unlock {dependency}"),
            Self::UnlockTop => f.write_str("unlock"),
        }
    }
}

/// A set of dependencies, one bit for each rank.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct DependencySet(u8);

impl DependencySet {
    pub(crate) const EMPTY: Self = Self(0);
    pub(crate) const PREEMPTIBLE: Self = Self::EMPTY.with(Dependency::M0).with(Dependency::Vcc);
    /// Every subset of [`Self::PREEMPTIBLE`], at its [`Self::preemptible_index`].
    pub(crate) const PREEMPTIBLE_SUBSETS: [Self; 4] =
        [Self::EMPTY, Self::EMPTY.with(Dependency::M0), Self::EMPTY.with(Dependency::Vcc), Self::PREEMPTIBLE];

    pub(crate) const fn with(self, dependency: Dependency) -> Self {
        Self(self.0 | 1 << dependency as u8)
    }

    pub(crate) const fn without(self, dependency: Dependency) -> Self {
        self.minus(Self::EMPTY.with(dependency))
    }

    pub(crate) const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) const fn minus(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(crate) const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(crate) const fn contains(self, dependency: Dependency) -> bool {
        self.meets(Self::EMPTY.with(dependency))
    }

    #[inline]
    pub(crate) fn lowest(self) -> Option<Dependency> {
        Dependency::ALL.get(self.0.trailing_zeros() as usize).copied()
    }

    #[inline]
    pub(crate) fn highest(self) -> Option<Dependency> {
        Dependency::ALL.get(self.0.checked_ilog2()? as usize).copied()
    }

    pub(crate) const fn preemptible_index(self) -> usize {
        ((self.0 & Self::PREEMPTIBLE.0) >> Dependency::M0 as u8) as usize
    }

    #[inline]
    pub(crate) fn filter(self, keep: impl Fn(Dependency) -> bool) -> Self {
        let bit = |dependency| u8::from(keep(dependency)) << dependency as u8;
        Self(self.0 & Dependency::ALL.into_iter().fold(0, |kept, dependency| kept | bit(dependency)))
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Dependency> {
        Dependency::ALL.into_iter().filter(move |&dependency| self.contains(dependency))
    }
}

impl fmt::Debug for DependencySet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

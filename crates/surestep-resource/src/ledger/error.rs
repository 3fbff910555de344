//! Why a ledger says no.

use crate::{Name, OverBudget, Overload, Rule, Violation};

/// A change or a question that a [`Ledger`](crate::Ledger) refuses. The ledger is as it was.
///
/// The first four are the failures of [`AdmissionError`](crate::AdmissionError) that leases can cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LedgerError {
    /// The ledger would grow past its [`Budget`](crate::Budget).
    #[error("budget exceeded: {0}")]
    BudgetExceeded(OverBudget),
    /// A lease breaks one of the rules on the fields of [`Lease`](crate::Lease).
    #[error("invalid lease: {0}")]
    InvalidLease(Violation),
    /// A lease is on a domain whose limit is absent.
    #[error("capacity unavailable: {0}")]
    CapacityUnavailable(Violation),
    /// The change would take a domain over its limit. [`Ledger::largest_live`](crate::Ledger::largest_live) tells
    /// what is in the way.
    #[error("capacity exceeded: with lease {lease:?}, {overload}")]
    CapacityExceeded {
        /// The lease that does not fit. Of a group, the largest that is live at the overload.
        lease: Name,
        /// What would happen if the change were made.
        overload: Overload,
    },
    /// No lease with this identity is held.
    #[error("no lease {0:?} is held")]
    UnknownLease(Name),
    /// The question is about an empty interval, a zero amount, or a domain without an established limit.
    #[error("invalid query: {0}")]
    InvalidQuery(Rule),
}

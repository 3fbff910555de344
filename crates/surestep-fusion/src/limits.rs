//! Bounds on a stream's memory.

/// Bounds on a stream's memory. Past a bound on the store, what ran least recently is evicted.
///
/// The plan that is about to run and the trigger that fired it always stay, so zero acts as the least workable bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Stored plans. The default is 4,096.
    pub plans: usize,
    /// Triggers of one plan. The default is 256.
    pub triggers_per_plan: usize,
    /// Operations in all stored bodies and triggers together. The default is 262,144.
    pub stored_operations: usize,
    /// Queued operations, drops included. A queue this long runs its first plan as at a sync. The default is 4,096.
    pub queue: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { plans: 4096, triggers_per_plan: 256, stored_operations: 1 << 18, queue: 4096 }
    }
}

//! The floating-point mode, which a new thread inherits from the one that starts it.

/// Gives this thread IEEE 754's defaults: round to nearest, keep subnormals, trap nothing.
///
/// Foreign code may have left the starter flushing subnormals for a while. A worker would keep that for good, and then
/// give other callers results that depend on which thread took a chunk.
pub(crate) fn reset() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this only reads the operand, and sets the mode that Rust assumes everywhere.
    unsafe {
        const ALL_EXCEPTIONS_MASKED: u32 = 0x1f80;
        std::arch::asm!("ldmxcsr [{}]", in(reg) &ALL_EXCEPTIONS_MASKED, options(nostack, readonly));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: this only sets the mode that Rust assumes everywhere.
    unsafe {
        std::arch::asm!("msr fpcr, xzr", options(nostack, nomem));
    }
}

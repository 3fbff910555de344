//! What plain Rust cannot tell a CPU about its caches. None of it changes a result, and only x86-64 is told.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m128i, _MM_HINT_T0, _mm_prefetch, _mm_sfence, _mm_stream_si128};
use std::ptr;

/// Asks for a cache line. The address need not be valid.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has SSE, and the instruction never faults.
    unsafe {
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Copies bytes without first reading the target into the cache, which saves a third of the traffic.
///
/// # Safety
/// As for [`ptr::copy_nonoverlapping`].
#[cfg(target_arch = "x86_64")]
pub(crate) unsafe fn copy_around_cache(from: *const u8, to: *mut u8, len: usize) {
    const LINE: usize = 64;
    const AHEAD: usize = 4096;
    let start = to.align_offset(LINE).min(len);
    let end = len - (len - start) % LINE;
    // SAFETY: all is within the caller's bytes, the streamed lines are aligned, and the fence comes before any other use.
    unsafe {
        ptr::copy_nonoverlapping(from, to, start);
        for line in (start..end).step_by(LINE) {
            prefetch(from.wrapping_add(line + AHEAD));
            for offset in (line..line + LINE).step_by(size_of::<__m128i>()) {
                _mm_stream_si128(to.add(offset).cast(), from.add(offset).cast::<__m128i>().read_unaligned());
            }
        }
        _mm_sfence();
        ptr::copy_nonoverlapping(from.add(end), to.add(end), len - end);
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) use ptr::copy_nonoverlapping as copy_around_cache;

#[cfg(test)]
mod tests {
    #[test]
    fn a_copy_of_any_length_and_alignment_is_exact() {
        let from = Vec::from_iter(1..=255_u8);
        for start in 0..64 {
            for len in [0, 1, 63, 64, 65, 127, 128, 200] {
                let (mut to, mut expected) = ([0; 320], [0; 320]);
                expected[start..start + len].copy_from_slice(&from[3..3 + len]);
                // SAFETY: both have that many bytes from there on.
                unsafe { super::copy_around_cache(from[3..].as_ptr(), to[start..].as_mut_ptr(), len) };
                assert_eq!(to, expected);
            }
        }
    }
}

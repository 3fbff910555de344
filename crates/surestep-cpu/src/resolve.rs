//! The choice of a domain from an operation's inputs.

use std::cmp::Reverse;
use std::fmt;

use smallvec::SmallVec;

use crate::{DomainId, Input};

/// Up to this many distinct domains are resolved without an allocation.
const INLINE_DOMAINS: usize = 8;

/// How inputs decide the domain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Policy {
    /// The domain that holds the most input bytes. A tie goes to the lowest id.
    #[default]
    DominantInputBytes,
    /// The one domain that every input of known placement is in, whatever its size.
    RequireSingleDomain,
}

/// Why a domain was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// The caller named it.
    ExplicitOverride,
    /// It holds the most input bytes.
    DominantInputBytes,
    /// It holds every input of known placement.
    SingleInputDomain,
    /// No input counted.
    DefaultDomain,
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::ExplicitOverride => "explicit override",
            Self::DominantInputBytes => "dominant input bytes",
            Self::SingleInputDomain => "single input domain",
            Self::DefaultDomain => "default domain",
        })
    }
}

/// A domain and the reason for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Resolution {
    /// Where to run.
    pub domain: DomainId,
    /// Why there.
    pub reason: Reason,
}

/// The inputs do not decide a domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ResolveError {
    /// Under [`Policy::DominantInputBytes`], a domain's total does not fit in `usize`.
    #[error("the input bytes in CPU domain {domain} overflow usize")]
    ByteOverflow {
        /// The lowest such domain.
        domain: DomainId,
    },
    /// Under [`Policy::RequireSingleDomain`], the inputs are in several domains.
    #[error("inputs must be in one CPU domain, but some are in {first} and some in {second}")]
    MixedDomains {
        /// The lowest domain.
        first: DomainId,
        /// The next lowest.
        second: DomainId,
    },
}

/// Chooses the domain for an operation on `inputs`: `explicit` if given, else by `policy`, else `default`.
///
/// Neither answers nor errors depend on the order of the inputs. Up to 8 distinct domains nothing is allocated, and
/// beyond that the time is O(n log n).
///
/// ```
/// use surestep_cpu::{DomainId, Input, Policy, Reason, resolve};
///
/// let (near, far) = (DomainId(0), DomainId(2));
/// let inputs = [Input::new(Some(far), 600), Input::new(Some(near), 1000), Input::new(Some(far), 600)];
/// let choice = resolve(Policy::DominantInputBytes, &inputs, near, None)?;
/// assert_eq!((choice.domain, choice.reason), (far, Reason::DominantInputBytes));
/// assert!(resolve(Policy::RequireSingleDomain, &inputs, near, None).is_err());
/// # Ok::<(), surestep_cpu::ResolveError>(())
/// ```
///
/// # Errors
/// [`ResolveError`] if a domain's bytes overflow or a single domain is required and there are several. With `explicit`
/// the inputs are not read, so there is no error.
#[inline]
pub fn resolve(
    policy: Policy,
    inputs: &[Input],
    default: DomainId,
    explicit: Option<DomainId>,
) -> Result<Resolution, ResolveError> {
    let (found, reason) = match policy {
        _ if explicit.is_some() => (explicit, Reason::ExplicitOverride),
        Policy::DominantInputBytes => (dominant(inputs)?, Reason::DominantInputBytes),
        Policy::RequireSingleDomain => (single(inputs)?, Reason::SingleInputDomain),
    };
    let (domain, reason) = found.map_or((default, Reason::DefaultDomain), |domain| (domain, reason));
    Ok(Resolution { domain, reason })
}

#[inline]
fn single(inputs: &[Input]) -> Result<Option<DomainId>, ResolveError> {
    let mut known = inputs.iter().filter_map(|input| input.domain);
    let Some(one) = known.next() else { return Ok(None) };
    let Some(other) = known.find(|&domain| domain != one) else { return Ok(Some(one)) };
    let (first, second) = known.fold((one.min(other), one.max(other)), |(first, second), domain| {
        if domain == first { (first, second) } else { (first.min(domain), second.min(first.max(domain))) }
    });
    Err(ResolveError::MixedDomains { first, second })
}

#[inline]
fn dominant(inputs: &[Input]) -> Result<Option<DomainId>, ResolveError> {
    dominant_of_two(inputs).map_or_else(|| dominant_of_small_ids(inputs), Ok)
}

/// The usual case, with the totals in registers. `None` unless every input is in one of two domains, without overflow.
#[inline]
fn dominant_of_two(inputs: &[Input]) -> Option<Option<DomainId>> {
    let mut inputs = inputs.iter();
    let first = inputs.next()?;
    let (home, mut at_home) = (first.domain?, first.bytes);
    let (other, mut at_other) = loop {
        let Some(input) = inputs.next() else { return Some((at_home > 0).then_some(home)) };
        match input.domain? {
            domain if domain == home => at_home = at_home.checked_add(input.bytes)?,
            domain => break (domain, input.bytes),
        }
    };
    for input in inputs {
        match input.domain? {
            domain if domain == home => at_home = at_home.checked_add(input.bytes)?,
            domain if domain == other => at_other = at_other.checked_add(input.bytes)?,
            _ => return None,
        }
    }
    let stays = at_home > at_other || (at_home == at_other && home < other);
    Some((at_home | at_other > 0).then_some(if stays { home } else { other }))
}

/// Small ids and no overflow, in one pass with no search.
#[inline]
fn dominant_of_small_ids(inputs: &[Input]) -> Result<Option<DomainId>, ResolveError> {
    let mut totals = [0_usize; 16];
    let (mut leader, mut most) = (0, 0);
    for input in inputs {
        let Some(DomainId(id)) = input.domain else { continue };
        let Some(total) = totals.get(id as usize).and_then(|total| total.checked_add(input.bytes)) else {
            return dominant_of_any(inputs);
        };
        totals[id as usize] = total;
        // Totals only grow, so the running leader ends as the true one.
        if total > most || (total == most && id < leader) {
            (leader, most) = (id, total);
        }
    }
    Ok((most > 0).then_some(DomainId(leader)))
}

/// Any ids and sizes. The totals are `u128`, which no slice of inputs can overflow.
#[inline(never)]
fn dominant_of_any(inputs: &[Input]) -> Result<Option<DomainId>, ResolveError> {
    let counted = inputs.iter().filter(|input| input.bytes > 0);
    let mut totals: SmallVec<[(DomainId, u128); INLINE_DOMAINS]> = SmallVec::new();
    let mut sizes = counted.filter_map(|input| Some((input.domain?, input.bytes as u128)));
    while let Some((domain, bytes)) = sizes.next() {
        if let Some((_, total)) = totals.iter_mut().find(|(seen, _)| *seen == domain) {
            *total += bytes;
            continue;
        }
        totals.push((domain, bytes));
        if totals.len() > INLINE_DOMAINS {
            totals.extend(sizes);
            totals.sort_unstable_by_key(|&(domain, _)| domain);
            let runs = totals.chunk_by(|a, b| a.0 == b.0);
            return largest(runs.map(|run| (run[0].0, run.iter().map(|&(_, bytes)| bytes).sum())));
        }
    }
    largest(totals.iter().copied())
}

fn largest(totals: impl Iterator<Item = (DomainId, u128)>) -> Result<Option<DomainId>, ResolveError> {
    // Every overflow counts as the same size, so that the lowest id wins among them too.
    const OVERFLOW: u128 = usize::MAX as u128 + 1;
    match totals.map(|(domain, total)| (total.min(OVERFLOW), Reverse(domain))).max() {
        Some((OVERFLOW, Reverse(domain))) => Err(ResolveError::ByteOverflow { domain }),
        winner => Ok(winner.map(|(_, Reverse(domain))| domain)),
    }
}

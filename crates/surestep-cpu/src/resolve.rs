//! The choice of a domain from an operation's inputs.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use smallvec::SmallVec;

use crate::{DomainId, Input};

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

/// The usual case, small ids and no overflow, in one pass with no search.
#[inline]
fn dominant(inputs: &[Input]) -> Result<Option<DomainId>, ResolveError> {
    const SLOTS: usize = 16;
    let mut totals = [0_usize; SLOTS];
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
#[cold]
fn dominant_of_any(inputs: &[Input]) -> Result<Option<DomainId>, ResolveError> {
    let mut few = SmallVec::<[(DomainId, u128); 8]>::new();
    let mut rest = BTreeMap::new();
    for input in inputs.iter().filter(|input| input.bytes > 0) {
        let Some(domain) = input.domain else { continue };
        let bytes = input.bytes as u128;
        if let Some((_, total)) = few.iter_mut().find(|(seen, _)| *seen == domain) {
            *total += bytes;
        } else if few.len() < few.inline_size() {
            few.push((domain, bytes));
        } else {
            *rest.entry(domain).or_default() += bytes;
        }
    }
    let totals = || few.iter().copied().chain(rest.iter().map(|(&domain, &total)| (domain, total)));
    match totals().filter(|&(_, total)| total > usize::MAX as u128).min() {
        Some((domain, _)) => Err(ResolveError::ByteOverflow { domain }),
        None => Ok(totals().max_by_key(|&(domain, total)| (total, Reverse(domain))).map(|(domain, _)| domain)),
    }
}

//! A compiled plan, and how it keeps a run all or nothing.

use std::sync::OnceLock;

use surestep_float::with_default_mode;
use surestep_fork::get_or_init;
use surestep_pointwise::{Argument, Nonfinite, Plan, Role, RunError};

use crate::codegen::Stores;
use crate::run::{Arrays, Sweep, WORTH_ALIGNING, WORTH_SHARING_NS};
use crate::variants::Variants;
use crate::{CompileError, Isa, OneThread, Staging, Threads, pages};

/// A run that moves more bytes than this would only push its own results out of the cache.
const OUTGROWS_CACHE: usize = 24 << 20;
/// Past this, an undo log pushes the arrays out of a core's own cache.
const OUTGROWS_INNER_CACHE: usize = 640 << 10;
const CYCLES_PER_NS: f64 = 3.0;
const CACHE_BYTES_PER_NS: f64 = 100.0;
const MEMORY_BYTES_PER_NS: f64 = 30.0;
/// Less work than this is quicker to do twice than to set up an undo log for.
const LOGGING_NS: f64 = 15.0;
const INTERPRETED_NS: f64 = 100.0;

/// A plan as native code. Threads can share it, and dropping it frees the code.
///
/// The loop for usual data is compiled at once. Variants for rare arguments, for undo logs, for very short arrays and
/// for arrays larger than the cache are compiled when first needed. After that, a run that passes allocates nothing.
#[derive(Debug)]
pub struct Kernel {
    variants: Variants,
    /// The same under [`Nonfinite::Outputs`], to tell whether that policy would have let a refused step through.
    lenient: OnceLock<Box<Variants>>,
    compute_ns: f64,
    bytes_per_element: usize,
    updates: bool,
    /// Not if an array is updated, since that is in the cache already when it is written. Nor if a busy loop writes
    /// little, since streaming stores then only hold up its loads.
    gains_by_streaming: bool,
    /// Past this many bytes, reading the inputs twice is quicker than logging the outputs.
    judged_from: usize,
    /// A run aside of fewer elements is not worth sharing or aligning, and needs just one sweep.
    short_below: usize,
}

impl Kernel {
    /// Compiles for [`Isa::best`], which is the interpreter where the system denies executable memory.
    ///
    /// # Errors
    /// If memory runs out, or the program is too large.
    pub fn compile(plan: &Plan) -> Result<Self, CompileError> {
        // Trying is quicker than asking first.
        match Self::compile_for(plan, Isa::best_of_cpu()) {
            Err(CompileError::Pages(error)) if pages::is_denial(&error) => Self::compile_for(plan, Isa::Interpreter),
            outcome => outcome,
        }
    }

    /// Compiles for one instruction set.
    ///
    /// # Errors
    /// As for [`compile`](Self::compile). Also [`CompileError::Unavailable`] if this CPU lacks `isa`, and
    /// [`CompileError::Pages`] if the system denies executable memory.
    pub fn compile_for(plan: &Plan, isa: Isa) -> Result<Self, CompileError> {
        with_default_mode(|| Variants::new(plan, isa).map(Self::new))
    }

    fn new(variants: Variants) -> Self {
        let plan = &variants.plan;
        let layout = variants.routine(0, Stores::Plain, usize::MAX).map(|routine| &routine.layout);
        let compute_ns =
            layout.map_or(INTERPRETED_NS, |layout| layout.cycles as f64 / layout.stride as f64 / CYCLES_PER_NS);
        let bytes =
            |role| plan.parameters().iter().filter(|p| p.role == role).map(|p| p.storage.width()).sum::<usize>();
        let [inputs, outputs, updated] = [Role::Input, Role::Output, Role::Update].map(bytes);
        let judging_is_quicker = |bytes_per_ns: f64| {
            let sweep_ns = |bytes: usize| compute_ns.max(bytes as f64 / bytes_per_ns);
            sweep_ns(inputs + updated) + sweep_ns(inputs + outputs + 2 * updated)
                < sweep_ns(inputs + 3 * outputs + 4 * updated)
        };
        let judged_from = match [CACHE_BYTES_PER_NS, MEMORY_BYTES_PER_NS].map(judging_is_quicker) {
            [true, _] => OUTGROWS_INNER_CACHE,
            [_, true] if updated == 0 => OUTGROWS_CACHE,
            _ => usize::MAX,
        };
        Self {
            compute_ns,
            judged_from,
            short_below: if updated > 0 { 0 } else { WORTH_ALIGNING.min((WORTH_SHARING_NS / compute_ns) as usize) },
            bytes_per_element: inputs + outputs + updated,
            updates: updated > 0,
            gains_by_streaming: updated == 0
                && (3 * outputs > inputs || compute_ns < inputs as f64 / MEMORY_BYTES_PER_NS),
            lenient: OnceLock::new(),
            variants,
        }
    }

    /// The plan that it runs.
    pub fn plan(&self) -> &Plan {
        &self.variants.plan
    }

    /// The instruction set that it runs on.
    pub fn isa(&self) -> Isa {
        self.variants.isa
    }

    /// A rough time for the arithmetic on one element, in nanoseconds.
    pub fn ns_per_element(&self) -> f64 {
        self.compute_ns
    }

    /// Writes every output in place, or leaves every one bit for bit as it was.
    ///
    /// # Errors
    /// [`RunError::Refused`], [`RunError::Unmet`], arguments that do not suit the parameters, or no memory for `staging` to grow.
    #[inline]
    pub fn run(&self, arguments: &mut [Argument<'_>], staging: &mut Staging) -> Result<(), RunError> {
        self.run_on(&OneThread, arguments, staging)
    }

    /// Like [`run`](Self::run), on several threads. Results and refusals are the same for any number.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn run_on(
        &self,
        threads: &(impl Threads + ?Sized),
        arguments: &mut [Argument<'_>],
        staging: &mut Staging,
    ) -> Result<(), RunError> {
        with_default_mode(|| self.in_place(threads, arguments, staging))
    }

    #[inline(always)]
    fn in_place(
        &self,
        threads: &(impl Threads + ?Sized),
        arguments: &mut [Argument<'_>],
        staging: &mut Staging,
    ) -> Result<(), RunError> {
        if self.ran_short_in_place(arguments)? {
            return Ok(());
        }
        Arrays::with(self.plan(), arguments, |arrays| {
            if !self.plan().can_refuse() {
                return self.write(&arrays, threads);
            }
            let outgrows_cache = self.outgrows_cache(&arrays);
            if arrays.len.saturating_mul(self.bytes_per_element) > self.judged_from {
                return self.judge_then_write(&arrays, threads);
            }
            let arrays = arrays.with_logs(staging)?;
            let stores =
                if outgrows_cache && arrays.are_written_in_step() { Stores::LoggedStreaming } else { Stores::Logged };
            // SAFETY: the arrays are for this plan, have logs that are as aligned as they are, and are in step if streamed.
            unsafe { self.sweep(&arrays, stores, threads) }
        })
    }

    /// For outputs that the caller will publish itself, such as by a swap: after a refusal, each [`Role::Output`] holds
    /// a mix of old and new values. This is the fastest way to run.
    ///
    /// A [`Role::Update`] is still all or nothing, which then takes two sweeps.
    ///
    /// # Errors
    /// [`RunError::Refused`], [`RunError::Unmet`], or arguments that do not suit the parameters.
    #[inline]
    pub fn run_aside(&self, arguments: &mut [Argument<'_>]) -> Result<(), RunError> {
        self.run_aside_on(&OneThread, arguments)
    }

    /// Like [`run_aside`](Self::run_aside), on several threads.
    ///
    /// # Errors
    /// As for [`run_aside`](Self::run_aside).
    #[inline]
    pub fn run_aside_on(
        &self,
        threads: &(impl Threads + ?Sized),
        arguments: &mut [Argument<'_>],
    ) -> Result<(), RunError> {
        with_default_mode(|| self.aside(Stores::Plain, threads, arguments))
    }

    /// Like [`run_aside`](Self::run_aside), for a short piece of arrays that are not in the cache and whose next piece
    /// comes soon. It asks for that one early.
    ///
    /// # Errors
    /// As for [`run_aside`](Self::run_aside).
    #[inline]
    pub fn run_piece_aside(&self, arguments: &mut [Argument<'_>]) -> Result<(), RunError> {
        with_default_mode(|| self.aside(Stores::Fetching, &OneThread, arguments))
    }

    #[inline(always)]
    fn aside(
        &self,
        short: Stores,
        threads: &(impl Threads + ?Sized),
        arguments: &mut [Argument<'_>],
    ) -> Result<(), RunError> {
        let len = self.plan().check(arguments)?;
        let is_short = (1..self.short_below).contains(&len);
        // SAFETY: the arguments have been checked, and no run that updates counts as short.
        if is_short && unsafe { self.variants.run_short_aside(short, arguments, len) }.is_some() {
            return Ok(());
        }
        self.sweep_aside(arguments, threads)
    }

    fn ran_short_in_place(&self, arguments: &mut [Argument<'_>]) -> Result<bool, RunError> {
        let len = self.plan().check(arguments)?;
        let is_short = self.variants.short_lanes(len).is_some_and(|lanes| lanes as f64 * self.compute_ns < LOGGING_NS);
        // SAFETY: the arguments have been checked, and the run is short.
        Ok(is_short && unsafe { self.variants.run_short_in_place(arguments, len) }.is_some())
    }

    #[inline(never)]
    fn sweep_aside(&self, arguments: &mut [Argument<'_>], threads: &(impl Threads + ?Sized)) -> Result<(), RunError> {
        if self.updates && self.ran_short_in_place(arguments)? {
            return Ok(());
        }
        let protects = self.updates && self.plan().can_refuse();
        Arrays::with(self.plan(), arguments, |arrays| {
            if protects { self.judge_then_write(&arrays, threads) } else { self.write(&arrays, threads) }
        })
    }

    fn judge_then_write(&self, arrays: &Arrays<'_>, threads: &(impl Threads + ?Sized)) -> Result<(), RunError> {
        // SAFETY: the arrays are for this plan.
        unsafe { self.sweep(arrays, Stores::None, threads) }?;
        self.write(arrays, threads)
    }

    #[inline(always)]
    pub(crate) fn write(&self, arrays: &Arrays<'_>, threads: &(impl Threads + ?Sized)) -> Result<(), RunError> {
        let streams = self.outgrows_cache(arrays) && self.gains_by_streaming && arrays.are_written_in_step();
        // SAFETY: the arrays are for this plan, and in step if streamed.
        unsafe { self.sweep(arrays, if streams { Stores::Streaming } else { Stores::Plain }, threads) }
    }

    /// # Safety
    /// As for [`Sweep::new`].
    #[inline(always)]
    unsafe fn sweep(
        &self,
        arrays: &Arrays<'_>,
        stores: Stores,
        threads: &(impl Threads + ?Sized),
    ) -> Result<(), RunError> {
        let ns_per_element = self.compute_ns.max(self.memory_ns(arrays));
        // SAFETY: passed on from the caller.
        let mut sweep = unsafe { Sweep::new(&self.variants, arrays, stores) };
        sweep.run_all(threads, ns_per_element).map_err(|element| self.refuse(&mut sweep, element, threads))
    }

    #[cold]
    fn refuse(&self, sweep: &mut Sweep<'_>, element: usize, threads: &(impl Threads + ?Sized)) -> RunError {
        let arrays = sweep.arrays;
        if let Err(unmet) = sweep.check_requirements(element) {
            return unmet;
        }
        // SAFETY: the lenient plan has the same parameters, and its sweep writes nothing and runs alone.
        let lenient = || unsafe { Sweep::new(self.lenient(), arrays, Stores::None) };
        Box::new(sweep.refusal(element, || lenient().run_all(threads, self.compute_ns).is_ok())).into()
    }

    fn lenient(&self) -> &Variants {
        get_or_init::<Box<_>>(&self.lenient, || {
            let plan = self.plan().with_nonfinite(Nonfinite::Outputs);
            Box::new(Variants::new(&plan, self.isa()).unwrap_or_else(|_| Variants::interpreted(&plan)))
        })
    }

    #[inline]
    fn outgrows_cache(&self, arrays: &Arrays<'_>) -> bool {
        arrays.len.saturating_mul(self.bytes_per_element) > OUTGROWS_CACHE
    }

    #[inline]
    fn memory_ns(&self, arrays: &Arrays<'_>) -> f64 {
        let ns_per_byte =
            if self.outgrows_cache(arrays) { 1.0 / MEMORY_BYTES_PER_NS } else { 1.0 / CACHE_BYTES_PER_NS };
        self.bytes_per_element as f64 * ns_per_byte
    }
}

//! A caller's function as part of a step.

use std::fmt;
use std::sync::Arc;

use surestep_float::isolate_callback;
use surestep_ir::{ForeignError, ForeignFunction, ForeignOperand, Number};

use crate::View;
use crate::execute::List;

type Shapes = dyn Fn(&[&[usize]]) -> Option<Vec<Vec<usize>>> + Send + Sync;
type Body = dyn Fn(&[View<'_>], &mut [ViewMut<'_>]) -> Result<(), ForeignError> + Send + Sync;

/// A function of yours, such as a sort or a linear solver, whose buffers a step plans and whose results it checks.
///
/// If it fails or panics, the step publishes nothing. It should depend on its operands alone, since
/// explaining a refusal calls it again. It may be given NaN for an element that is tainted. Its operands are `f64`s in
/// memory, so any others are copied whole, and its results are float64.
///
/// ```
/// use surestep_runtime::{Foreign, Runtime, State};
///
/// let same_shape = |shapes: &[&[usize]]| Some(vec![shapes[0].to_vec()]);
/// let sort = Foreign::new("sort", same_shape, |operands, results| {
///     let sorted = &mut *results[0].numbers;
///     sorted.iter_mut().zip(operands[0].iter()).for_each(|(to, from)| *to = from);
///     sorted.sort_by(f64::total_cmp);
///     Ok(())
/// });
/// let mut state = State::new();
/// state.set("x", vec![-3.0, 1.0, 2.0]);
/// let mut step = Runtime::new().step(&state, |step| {
///     step.assign("y", sort.call([step.read("x").abs()]) + 1.0);
/// })?;
/// step.run(&mut state)?;
/// assert_eq!(state.numbers("y"), Some(&[2.0, 3.0, 4.0][..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Foreign {
    name: Arc<str>,
    shapes: Arc<Shapes>,
    body: Arc<Body>,
}

/// Where a [`Foreign`] function writes one result.
#[derive(Debug)]
pub struct ViewMut<'a> {
    /// The shape that the function declared.
    pub shape: &'a [usize],
    /// The elements in row-major order. They start as zeros.
    pub numbers: &'a mut [f64],
}

impl Foreign {
    /// `shapes` gives the shapes of the results from those of the operands, or `None` if they do not suit.
    pub fn new(
        name: &str,
        shapes: impl Fn(&[&[usize]]) -> Option<Vec<Vec<usize>>> + Send + Sync + 'static,
        body: impl Fn(&[View<'_>], &mut [ViewMut<'_>]) -> Result<(), ForeignError> + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), shapes: Arc::new(shapes), body: Arc::new(body) }
    }

    /// Calls it on at least one operand, for its one result.
    #[track_caller]
    pub fn call<'b, const N: usize>(&self, operands: [Number<'b>; N]) -> Number<'b> {
        let [result] = self.call_many(operands);
        result
    }

    /// Calls it on at least one operand, for its `R` results.
    #[track_caller]
    pub fn call_many<'b, const N: usize, const R: usize>(&self, operands: [Number<'b>; N]) -> [Number<'b>; R] {
        const { assert!(N > 0 && R > 0, "a foreign function needs an operand and a result") };
        let results = operands[0].call_foreign(Arc::new(self.clone()), &operands[1..], R);
        std::array::from_fn(|position| results[position])
    }
}

impl ForeignFunction for Foreign {
    fn name(&self) -> &str {
        &self.name
    }

    fn shapes(&self, operands: &[&[usize]]) -> Option<Vec<Vec<usize>>> {
        isolate_callback(|| (self.shapes)(operands))
    }

    fn call(
        &self,
        operands: &[ForeignOperand<'_>],
        results: &mut [(&[usize], &mut [f64])],
    ) -> Result<(), ForeignError> {
        let views: List<_> =
            operands.iter().map(|own| View { elements: own.numbers, layout: own.layout.clone() }).collect();
        let mut results: List<_> = results.iter_mut().map(|(shape, numbers)| ViewMut { shape, numbers }).collect();
        (self.body)(&views, &mut results)
    }
}

impl fmt::Debug for Foreign {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Foreign").field(&self.name).finish()
    }
}

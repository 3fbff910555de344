//! A [`Recorder`] on arrays that are borrowed for as long as it lasts.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::panic::Location;

use surestep_ir::Storage;
use surestep_ir::trace::Literal;

use super::Deferred;
use super::link::Link;
use super::recorder::{Function, Handle, Operand, RawArray, Recorder, Returned, Site, Terms, Token};
use crate::{AsArgument, Runtime, StepError};

/// Where [deferred arrays](super) come from. `'env` is how long the caller's arrays are borrowed for.
pub struct Transaction<'env> {
    pub(super) state: RefCell<Recording>,
    /// After the state, so that they outlive its undoing of any stores.
    lent: RefCell<Vec<Box<dyn AsArgument + 'env>>>,
}

pub(super) struct Recording {
    pub(super) recorder: Recorder,
    /// The first error that could not be returned, until it is.
    error: Option<StepError>,
    has_failed: bool,
}

impl Recording {
    /// Does some work whose error has to wait, unless there has been one.
    #[inline(always)]
    pub(super) fn attempt<T>(&mut self, work: impl FnOnce(&mut Recorder) -> Result<T, StepError>) -> Option<T> {
        if self.has_failed {
            return None;
        }
        work(&mut self.recorder).map_err(|error| (self.error, self.has_failed) = (Some(error), true)).ok()
    }

    /// Gives the error that has been waiting, if any.
    #[inline]
    pub(super) fn check(&mut self) -> Result<(), StepError> {
        if self.has_failed { Err(self.error.take().unwrap_or(StepError::Abandoned)) } else { Ok(()) }
    }
}

impl Runtime {
    /// Runs `work` on [deferred arrays](super), as one step.
    ///
    /// # Errors
    /// That of `work`, the first of any operation, or as for [`Step::run`](crate::Step::run).
    pub fn transaction<'env, R>(
        &self,
        work: impl FnOnce(&Transaction<'env>) -> Result<R, StepError>,
    ) -> Result<R, StepError> {
        self.try_transaction(work)
    }

    /// The same for work with an error type of its own.
    ///
    /// # Errors
    /// As for [`transaction`](Self::transaction).
    pub fn try_transaction<'env, R, E: From<StepError>>(
        &self,
        work: impl FnOnce(&Transaction<'env>) -> Result<R, E>,
    ) -> Result<R, E> {
        let state = RefCell::new(Recording { recorder: self.recorder()?, error: None, has_failed: false });
        let transaction = Transaction { state, lent: RefCell::default() };
        let result = work(&transaction)?;
        let mut state = transaction.state.borrow_mut();
        state.check()?;
        state.recorder.commit(true)?;
        Ok(result)
    }
}

impl<'env> Transaction<'env> {
    /// One of the caller's arrays or numbers, with no copy. It can be stored in if it comes by `&mut`, as for a
    /// [`SharedStep`](crate::SharedStep). `name` is for a refusal.
    pub fn array(&self, name: &str, array: impl AsArgument + 'env) -> Deferred<'_> {
        // Whatever the argument borrows from the array itself then stays where it is.
        let mut lent = self.lent.borrow_mut();
        lent.push(Box::new(array));
        let argument = lent.last_mut().expect("it was just added").as_argument();
        let handle = self.state.borrow_mut().attempt(|recorder| {
            if let Some(number) = argument.as_number() {
                let operands = [Operand::Number(number)];
                return one_array(recorder, &Location::caller(), Function::Copy(None), &operands);
            }
            let (first, storage, layout, is_writable) =
                argument.as_lent().ok_or(StepError::ReadOnly { name: name.into() })?;
            let array = RawArray { first, storage, shape: &layout.shape, strides: &layout.strides };
            // SAFETY: the argument has borrowed these elements, and what it was made from is not touched again before
            // the recorder is dropped.
            unsafe { recorder.lend(name.into(), array, Terms { is_writable, ..Terms::default() }, None) }
        });
        Deferred::new(&self.state, handle)
    }

    /// An array of zeros.
    #[track_caller]
    pub fn zeros(&self, shape: &[usize], storage: Storage) -> Deferred<'_> {
        let mut operands = super::functions::integers(shape);
        operands.push(Token::Type(storage).into());
        self.call("zeros", &operands)
    }

    /// The int64 numbers from 0 up to `len`.
    #[track_caller]
    pub fn arange(&self, len: usize) -> Deferred<'_> {
        self.call("arange", &[Operand::Literal(Literal::Int(len as i128))])
    }

    /// Any function of the language that gives one array, by its name in NumPy.
    ///
    /// ```
    /// use surestep_runtime::Runtime;
    /// use surestep_runtime::deferred::IntoOperand;
    /// use surestep_runtime::deferred::recorder::Token;
    ///
    /// let wrapped = Runtime::new().transaction(|transaction| {
    ///     let x = transaction.array("x", &[1, 2, 3]);
    ///     let operands = [x.operand(), 1.operand(), Token::Keyword("mode").into(), Token::Text("wrap").into()];
    ///     transaction.call("pad", &operands).to_vec::<i32>()
    /// })?;
    /// assert_eq!(wrapped, [3, 1, 2, 3, 1]);
    /// # Ok::<(), surestep_runtime::StepError>(())
    /// ```
    #[track_caller]
    pub fn call(&self, function: &str, operands: &[Operand<'_>]) -> Deferred<'_> {
        Deferred::call(&self.state, Link::after(None), Function::Named(function), operands)
    }

    /// What the fusion stream has matched and searched for, in this transaction and in those that had its plans before.
    pub fn statistics(&self) -> surestep_fusion::Statistics {
        self.state.borrow().recorder.statistics()
    }
}

/// Makes a call that gives an array or a number.
#[inline(always)]
pub(super) fn one_array(
    recorder: &mut Recorder,
    site: &impl Site,
    function: Function<&str>,
    operands: &[Operand<'_>],
) -> Result<Handle, StepError> {
    match recorder.call(site, function, operands)? {
        Returned::Array(handle) | Returned::Scalar(handle) => Ok(handle),
        other => other_result(recorder, site, function, other),
    }
}

#[cold]
fn other_result(
    recorder: &mut Recorder,
    site: &impl Site,
    function: Function<&str>,
    result: Returned,
) -> Result<Handle, StepError> {
    if let Returned::Literal(literal) = result {
        return one_array(recorder, site, Function::Copy(None), &[Operand::Literal(literal)]);
    }
    let function = if let Function::Named(name) = function { name } else { "the function" }.into();
    let fault = Box::new(surestep_ir::trace::Fault::Unsupported("here, since it does not give one array"));
    Err(surestep_ir::AdmissionError::Call { function, fault, place: site.describe().0 }.into())
}

impl std::fmt::Debug for Transaction<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Transaction").finish_non_exhaustive()
    }
}

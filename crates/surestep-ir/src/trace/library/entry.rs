//! One function in the table, and the arguments of a call of it.

use std::ops::Index;

use smallvec::SmallVec;

use crate::trace::{Fault, Object, Result, Tracer};

pub(super) type Run = fn(&Tracer, &Arguments<'_>) -> Result<Object>;

/// A function.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// Its name without `np.`.
    pub(super) name: &'static str,
    /// NumPy's names for its parameters, in order. Those after a `"*"` need their keyword. One that is named `out` is
    /// seen to by the caller.
    pub(super) parameters: &'static [&'static str],
    /// How many of the first have no default.
    pub(super) required: usize,
    pub(super) run: Run,
    pub(super) method: Method,
    pub(super) is_elementwise: bool,
    pub(super) is_variadic: bool,
    pub(super) is_exact: bool,
}

/// Whether arrays have a function as a method.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    None,
    Plain,
    /// The items of its one tuple may come as arguments of their own, as in `x.reshape(2, 3)`.
    Spread,
}

impl Entry {
    pub(super) const fn new(
        name: &'static str,
        parameters: &'static [&'static str],
        required: usize,
        run: Run,
    ) -> Self {
        let method = Method::None;
        Self { name, parameters, required, run, method, is_elementwise: false, is_variadic: false, is_exact: false }
    }

    /// `x.name(..)` is `name(x, ..)`.
    pub(super) const fn method(self) -> Self {
        Self { method: Method::Plain, ..self }
    }

    /// See [`Method::Spread`].
    pub(super) const fn spread_method(self) -> Self {
        Self { method: Method::Spread, ..self }
    }

    /// It works element by element, so it takes `x[mask]`, `out=` and `where=`.
    pub(super) const fn elementwise(self) -> Self {
        Self { is_elementwise: true, ..self }
    }

    /// Its arguments without a keyword all go to [`Arguments::rest`], and its parameters all need their keyword.
    pub(super) const fn variadic(self) -> Self {
        Self { is_variadic: true, ..self }
    }

    /// The `exact` profile admits it, since it computes nothing that the profile does not.
    pub(super) const fn exact(self) -> Self {
        Self { is_exact: true, ..self }
    }

    /// For each parameter, the position of its argument. The keywords are counted after the `positional` ones.
    pub(super) fn bind<'k>(
        &self,
        positional: usize,
        keywords: impl Iterator<Item = &'k str>,
    ) -> std::result::Result<SmallVec<[Option<usize>; 8]>, Fault> {
        let before_star = self.parameters.iter().take_while(|&&name| name != "*").count();
        let most = if self.is_variadic { usize::MAX } else { before_star };
        let wrong_count = Fault::Arguments { least: self.required, most, given: positional };
        let bound = if self.is_variadic { 0 } else { positional };
        let mut sources: SmallVec<[_; 8]> = (0..self.parameters.len()).map(|at| (at < bound).then_some(at)).collect();
        if positional > most {
            return Err(wrong_count);
        }
        let mut has_keywords = false;
        for (position, keyword) in (positional..).zip(keywords) {
            let parameter = self.parameters.iter().position(|&name| name == keyword);
            if sources[parameter.ok_or_else(|| Fault::Keyword(keyword.into()))?].replace(position).is_some() {
                return Err(Fault::Repeated(keyword.into()));
            }
            has_keywords = true;
        }
        if self.is_variadic {
            return if positional < self.required { Err(wrong_count) } else { Ok(sources) };
        }
        match sources[..self.required].iter().position(Option::is_none) {
            Some(missing) if has_keywords => Err(Fault::Missing(self.parameters[missing])),
            Some(_) => Err(wrong_count),
            None => Ok(sources),
        }
    }
}

/// The arguments of a call. Indexing by position gives a required one.
pub(super) struct Arguments<'a> {
    pub(super) parameters: &'static [&'static str],
    pub(super) values: SmallVec<[Option<&'a Object>; 8]>,
    /// The arguments without a keyword, which are all that a [variadic](Entry::variadic) function has of them.
    pub(super) rest: &'a [Object],
}

impl<'a> Arguments<'a> {
    /// The argument for a parameter. `None` if it is left out or is Python's `None`, or if there is no such parameter.
    pub(super) fn get(&self, name: &str) -> Option<&'a Object> {
        self.given(name).filter(|object| !matches!(object, Object::None))
    }

    /// The same, for a parameter where Python's `None` is not the default.
    pub(super) fn given(&self, name: &str) -> Option<&'a Object> {
        self.values[self.parameters.iter().position(|&parameter| parameter == name)?]
    }
}

impl Index<usize> for Arguments<'_> {
    type Output = Object;

    fn index(&self, position: usize) -> &Object {
        self.values[position].unwrap_or(&Object::None)
    }
}

//! Calls of functions and methods, with the options that many of them share.

use smallvec::SmallVec;

use super::{Arguments, Callee, Entry, Form, Method, UFUNC_KEYWORDS, method_named};
use crate::trace::operand::{Operand, Operands};
use crate::trace::promotion::is_same_kind;
use crate::trace::{Fault, Object, Result, Tracer};
use crate::{AdmissionError, Op, Profile, Storage};

type Keywords<'a> = [(&'a str, Object)];

fn keyword<'a>(keywords: &'a Keywords<'_>, name: &str) -> Option<&'a Object> {
    keywords.iter().find(|(keyword, value)| *keyword == name && *value != Object::None).map(|(_, value)| value)
}

impl Tracer {
    /// Calls a function. Its name has no `np.`, but keeps other dots: `sum`, `linalg.norm`, `add.at` or `math.sqrt`.
    ///
    /// # Errors
    /// For a function that does not exist or is outside the profile, and for arguments that NumPy refuses.
    pub fn call(&self, name: &str, arguments: &[Object], keywords: &[(&str, Object)]) -> Result<Object> {
        match Form::named(name).map_err(|fault| self.unknown(name, fault))? {
            Form::Plain(callee) => self.labelled(callee.name(), || self.run(callee, arguments, keywords)),
            Form::Math(callee) => self.labelled(callee.name(), || self.run_math(callee, arguments, keywords)),
            Form::Outer(callee) => self.labelled(callee.name(), || {
                let [a, b] = arguments else { return self.run(callee, arguments, keywords) };
                let (a, b) = (self.tensor(a)?, self.tensor(b)?);
                let column = a.map(|part| part.with_trailing_axes(b.rank()));
                self.run(callee, &[self.object(column), self.object(b)], keywords)
            }),
        }
    }

    /// `object.name(..)`.
    ///
    /// # Errors
    /// As for [`call`](Self::call).
    pub fn method(
        &self,
        object: &Object,
        name: &str,
        arguments: &[Object],
        keywords: &[(&str, Object)],
    ) -> Result<Object> {
        if let (Object::Dtype(storage), "type") = (object, name) {
            return self.call(storage.name(), arguments, keywords);
        }
        let callee = method_named(name).map_err(|fault| self.unknown(name, fault))?;
        self.labelled(callee.name(), || {
            if !matches!(object, Object::Array(_) | Object::Selection(_) | Object::Constant(_)) {
                return Err(self.error(Fault::NotAValue(object.description())));
            }
            // Unlike the function, the method gives a real array itself.
            if let (Callee::Op(Op::Conj), Object::Array(array), []) = (callee, object, arguments)
                && !self.storage_of(array).is_complex()
            {
                return Ok(object.clone());
            }
            let mut all: SmallVec<[_; 4]> = SmallVec::new();
            all.push(object.clone());
            if matches!(callee, Callee::Entry(Entry { method: Method::Spread, .. })) && arguments.len() > 1 {
                all.push(self.sequence(arguments.into(), false)?);
            } else {
                all.extend(arguments.iter().cloned());
            }
            // The method gives row-major order, where the function keeps the layout.
            let result = self.run(callee, &all, keywords)?;
            if name == "copy" { self.row_major_copy(&result) } else { Ok(result) }
        })
    }

    pub(super) fn unknown(&self, name: &str, fault: Fault) -> AdmissionError {
        AdmissionError::Call { function: name.into(), fault: Box::new(fault), place: self.place() }
    }

    pub(super) fn run(&self, callee: Callee, positional: &[Object], keywords: &Keywords<'_>) -> Result<Object> {
        let names: SmallVec<[_; 4]> = keywords.iter().map(|&(name, _)| name).collect();
        callee.check(positional.len(), &names).map_err(|fault| self.error(fault))?;
        if !callee.is_elementwise() {
            return self.run_entry(callee, positional, keywords);
        }
        let own: Vec<_> = keywords.iter().filter(|(name, _)| !UFUNC_KEYWORDS.contains(name)).cloned().collect();
        let dtype = self.dtype(keyword(keywords, "dtype"))?;
        let result = match (callee, dtype) {
            (Callee::Op(op), None) => self.ufunc(op, positional)?,
            (_, None) => self.elementwise(positional, |operands| self.run_entry(callee, operands, &own))?,
            (_, Some(storage)) => {
                self.elementwise(positional, |operands| self.run_as(callee, operands, &own, storage))?
            }
        };
        let Some(out) = keyword(keywords, "out") else {
            let is_unmasked = keyword(keywords, "where").is_none();
            return if is_unmasked { Ok(result) } else { Err(self.expected("`out=` beside `where=`")) };
        };
        let result = match keyword(keywords, "where") {
            None => result,
            Some(mask) => {
                let (new, old) = (self.tensor(&result)?, self.tensor(out)?);
                let new = if is_same_kind(new.storage(), old.storage()) { new.cast(old.storage()) } else { new };
                self.ufunc(Op::Where, &[mask.clone(), self.object(new), out.clone()])?
            }
        };
        self.store_result(out, &result).map(|()| out.clone())
    }

    /// An elementwise function with `dtype=`, which is the type that it computes in.
    fn run_as(&self, callee: Callee, operands: &[Object], keywords: &Keywords<'_>, to: Storage) -> Result<Object> {
        let (operands, options) = operands.split_at(callee.required().min(operands.len()));
        let mut cast = Operands::new();
        for operand in self.operands(operands)? {
            let from = if operand.is_weak() { self.common_type(&[operand, self.zero(to)?]) } else { operand.storage() };
            if !is_same_kind(from, to) {
                return Err(self.error(Fault::Cast { from, to }));
            }
            cast.push(Operand::Strong(self.typed(operand, to)?));
        }
        let all: Vec<_> =
            cast.into_iter().map(|operand| self.object_from(operand)).chain(options.iter().cloned()).collect();
        let result = self.run_entry(callee, &all, keywords)?;
        if self.tensor(&result)?.storage() != to {
            return Err(self.unsupported("with a `dtype` that it does not give for operands of that type"));
        }
        Ok(result)
    }

    fn zero(&self, storage: Storage) -> Result<Operand<'_>> {
        self.tensor_from(&Object::from(false), Some(storage)).map(Operand::Strong)
    }

    fn run_entry(&self, callee: Callee, positional: &[Object], keywords: &Keywords<'_>) -> Result<Object> {
        let entry = match callee {
            Callee::Op(op) => return self.ufunc(op, positional),
            Callee::Entry(entry) => entry,
        };
        if self.profile == Profile::Exact && !entry.is_exact {
            return Err(self.error(Fault::Inexact));
        }
        let sources = entry.bind(positional.len(), keywords.iter().map(|&(name, _)| name));
        let argument = |at: usize| positional.get(at).unwrap_or_else(|| &keywords[at - positional.len()].1);
        let values = sources.map_err(|fault| self.error(fault))?.into_iter().map(|at| at.map(argument)).collect();
        let arguments = Arguments { parameters: entry.parameters, values, rest: positional };
        let result = (entry.run)(self, &arguments)?;
        match arguments.get("out") {
            Some(out) => self.store_result(out, &result).map(|()| out.clone()),
            None => Ok(result),
        }
    }
}

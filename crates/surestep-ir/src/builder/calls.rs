//! Any function, method, attribute or subscript that text has.

use super::{Boolean, Builder, Complex, Expression, Number, Operand};
use crate::draft::stores;

impl<'b> Builder {
    /// Calls a function by its name in text, without `np.`. [`finish`](Self::finish) reports an unknown name or
    /// keyword. A function that stores, such as `add.at`, does so at once, and gives the array that it has changed.
    ///
    /// ```
    /// use surestep_ir::Builder;
    ///
    /// let builder = Builder::new();
    /// let x = builder.read("x");
    /// builder.assign("y", builder.call("clip", &[&x, &0, &None::<f64>], &[]));
    /// builder.assign("n", builder.call("linalg.norm", &[&x], &[("axis", &-1)]));
    /// assert_eq!(builder.finish()?.to_string(), "y = clip(x, 0, None)\nn = np.linalg.norm(x, axis=-1)\n");
    /// # Ok::<(), surestep_ir::ProgramError>(())
    /// ```
    #[track_caller]
    pub fn call(
        &'b self,
        name: &str,
        arguments: &[&dyn Operand<'b>],
        keywords: &[(&str, &dyn Operand<'b>)],
    ) -> Number<'b> {
        let values = self.values(arguments.iter().chain(keywords.iter().map(|(_, value)| value)));
        let keywords: Vec<_> = keywords.iter().map(|&(keyword, _)| keyword).collect();
        self.make(&values, |draft, operands, site| {
            let call = draft.function(name, operands, &keywords, site)?;
            let Some(array) = stores(draft.node(call)) else { return Ok(call) };
            draft.evaluate(call, site).map(|_| array)
        })
    }
}

impl<'b, T> Expression<'b, T> {
    /// `self[index]`, with NumPy's meaning. A tuple has an item for each axis, and a list is an array of positions.
    ///
    /// ```
    /// use surestep_ir::Builder;
    ///
    /// let builder = Builder::new();
    /// let (table, rows) = (builder.read("table"), builder.read("rows"));
    /// builder.assign("y", table.at((rows, ..-1)));
    /// assert_eq!(builder.finish()?.to_string(), "y = table[rows, :-1]\n");
    /// # Ok::<(), surestep_ir::ProgramError>(())
    /// ```
    #[track_caller]
    pub fn at(self, index: impl Operand<'b>) -> Self {
        let operands = [self.cast(), index.to_value(self.builder)];
        self.builder.make(&operands, |draft, operands, site| draft.subscript(operands[0], operands[1], site))
    }

    /// An attribute by its name in text, such as `"size"` or `"dtype"`.
    #[track_caller]
    pub fn attribute(self, name: &str) -> Number<'b> {
        self.builder.make(&[self.cast()], |draft, operands, site| draft.attribute(name, operands[0], site))
    }

    /// The extent of an axis, as a plain integer.
    #[track_caller]
    pub fn extent(self, axis: isize) -> Number<'b> {
        self.attribute("shape").at(axis)
    }

    /// A copy in another type, such as [`Storage::F32`](crate::Storage::F32). Between integers it wraps, and a float
    /// that does not fit an integer is tainted.
    #[track_caller]
    pub fn astype(self, dtype: impl Operand<'b>) -> Number<'b> {
        let operands = [self.cast(), dtype.to_value(self.builder)];
        self.builder.make(&operands, |draft, operands, site| draft.method("astype", operands, &[], site))
    }
}

impl<'b> Number<'b> {
    /// This value with the methods of truth values, for the result of a [call](Builder::call). It converts nothing.
    pub fn as_boolean(self) -> Boolean<'b> {
        self.cast()
    }

    /// This value with the methods of complex numbers. It converts nothing.
    pub fn as_complex(self) -> Complex<'b> {
        self.cast()
    }
}

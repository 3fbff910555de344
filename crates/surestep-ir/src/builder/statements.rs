//! Stores and loops in a builder.

use std::ops;

use super::{Builder, Expression, Number, Operand};
use crate::node::Target;
use crate::{Index, Op, syntax};

impl<'b> Builder {
    /// `name += value` and its kin, for an `op` such as [`Op::Add`]. As in Python, an array is changed in place, and
    /// a single number is replaced.
    #[track_caller]
    pub fn update(&'b self, name: &str, op: Op, value: impl Operand<'b>) {
        self.read(name);
        let name = syntax::normalize(name);
        self.make::<f64>(&[value.to_value(self)], |draft, operands, site| draft.update(op, &name, operands[0], site));
    }

    /// `for _ in range(count):`. The count may be an input that is a plain integer.
    ///
    /// `body` is called once, and only records. So one round passes values to the next, and to what follows the loop,
    /// only by storing into arrays or by assigning names that are then read again.
    ///
    /// ```
    /// use surestep_ir::Builder;
    ///
    /// let builder = Builder::new();
    /// let u = builder.read("u");
    /// builder.repeat(1000, || u.set(0, (u.at(1) + u.at(2)) / 2));
    /// assert_eq!(builder.finish()?.to_string(), "for _ in range(1000):\n    u[0] = (u[1] + u[2])/2\n");
    /// # Ok::<(), surestep_ir::ProgramError>(())
    /// ```
    #[track_caller]
    pub fn repeat(&'b self, count: impl Operand<'b>, body: impl FnOnce()) {
        self.for_each("_", self.call("range", &[&count], &[]), |_| body());
    }

    /// `for name in range(start, end):`. It is like [`repeat`](Self::repeat), and gives `body` the counter.
    #[track_caller]
    pub fn for_range(&'b self, name: &str, range: ops::Range<impl Operand<'b>>, body: impl FnOnce(Number<'b>)) {
        self.for_each(name, self.call("range", &[&range.start, &range.end], &[]), body);
    }

    /// `for name in values:`, over a list, a tuple, or a `range` from [`call`](Self::call).
    #[track_caller]
    pub fn for_each(&'b self, name: &str, values: impl Operand<'b>, body: impl FnOnce(Number<'b>)) {
        let name = syntax::normalize(name);
        self.make::<f64>(&[values.to_value(self)], |draft, operands, site| draft.begin_loop(&name, operands[0], site));
        body(self.read(&name));
        self.make::<f64>(&[], |draft, _, _| draft.end_loop());
    }
}

impl<'b, T> Expression<'b, T> {
    /// `self[index] = value`. Every view of the same elements sees the change, as in NumPy.
    #[track_caller]
    pub fn set(self, index: impl Operand<'b>, value: impl Operand<'b>) {
        let operands = [value.to_value(self.builder), self.cast(), index.to_value(self.builder)];
        self.builder.make::<T>(&operands, |draft, operands, site| draft.bind(&[Target::Item], operands, site));
    }

    /// `self[index] += value` and its kin, for an `op` such as [`Op::Add`].
    #[track_caller]
    pub fn update(self, index: impl Operand<'b>, op: Op, value: impl Operand<'b>) {
        let operands = [self.cast(), index.to_value(self.builder), value.to_value(self.builder)];
        self.builder.make::<T>(&operands, |draft, all, site| draft.update_item(op, [all[0], all[1], all[2]], site));
    }

    /// `np.add.at(self, index, value)`. Unlike [`update`](Self::update), it adds once for each repeat of an index.
    #[track_caller]
    pub fn add_at(self, index: impl Operand<'b>, value: impl Operand<'b>) {
        self.builder.call("add.at", &[&self, &index, &value], &[]);
    }
}

macro_rules! in_place {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        /// Changes an array in place, and every view of it. For a single number, use [`Builder::update`].
        impl<'b, T, R: Operand<'b>> ops::$trait<R> for Expression<'b, T> {
            #[track_caller]
            fn $method(&mut self, right: R) {
                self.cast::<T>().update(Index::Ellipsis, Op::$op, right);
            }
        }
    )*};
}

in_place! {
    AddAssign add_assign Add, SubAssign sub_assign Subtract, MulAssign mul_assign Multiply, DivAssign div_assign Divide,
    BitAndAssign bitand_assign And, BitOrAssign bitor_assign Or, BitXorAssign bitxor_assign Xor,
    ShlAssign shl_assign LeftShift, ShrAssign shr_assign RightShift,
}

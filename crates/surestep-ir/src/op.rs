//! The operations of the language, and the facts about each.

use serde::{Deserialize, Serialize};

/// What a nonfinite operand does to the result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nonfinite {
    /// It makes the result nonfinite too.
    Survives,
    /// The result may be finite.
    Vanishes,
}

use Nonfinite::{Survives, Vanishes};

macro_rules! operations {
    ($($op:ident $name:literal [$($operand:ident),+] $doc:literal,)*) => {
        /// An elementwise operation, with NumPy's meaning.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Op {
            $(#[doc = $doc] #[serde(rename = $name)] $op,)*
        }

        impl Op {
            /// Every operation that a real program can hold, which leaves out only [`Op::Complex`].
            pub const ALL: &[Op] = [$(Op::$op),*].split_last().unwrap().1;

            /// Its name as a function in program text.
            pub fn name(self) -> &'static str {
                match self { $(Op::$op => $name,)* }
            }

            fn with_own_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Op::$op),)* _ => None }
            }

            #[inline]
            fn operands(self) -> &'static [Nonfinite] {
                match self { $(Op::$op => &[$($operand),+],)* }
            }
        }
    };
}

operations! {
    Negate "negate" [Survives] "`-x`: changes only the sign.",
    Square "square" [Survives] "`x*x`, also written `x**2`.",
    Cube "cube" [Survives] "`x*x*x`, also written `x**3`.",
    FourthPower "fourth_power" [Survives] "`(x*x)*(x*x)`, also written `x**4`.",
    Reciprocal "reciprocal" [Vanishes] "`1/x`, also written `x**-1`.",
    Sqrt "sqrt" [Survives] "The square root, also written `x**0.5`.",
    Rsqrt "rsqrt" [Vanishes] "`1/sqrt(x)`.",
    RoundBf16 "round_bf16" [Survives] "The nearest bfloat16 value, ties to even.",
    RoundF32 "round_f32" [Survives] "The nearest float32 value, ties to even.",
    Add "add" [Survives, Survives] "`a + b`.",
    Subtract "subtract" [Survives, Survives] "`a - b`.",
    Multiply "multiply" [Survives, Survives] "`a*b`.",
    Divide "divide" [Survives, Vanishes] "`a/b`.",
    Fma "fma" [Survives, Survives, Survives] "`a*b + c`, rounded once.",
    Remainder "remainder" [Survives, Vanishes] "`a % b`, with the sign of `b`.",
    Fmod "fmod" [Survives, Vanishes] "The remainder with the sign of `a`.",
    FloorDivide "floor_divide" [Survives, Vanishes] "`a // b`.",
    PositiveGate "positive_gate" [Vanishes, Vanishes] "`b` where `a > 0`, else +0.",
    Less "less" [Vanishes, Vanishes] "`a < b`.",
    LessEqual "less_equal" [Vanishes, Vanishes] "`a <= b`.",
    Greater "greater" [Vanishes, Vanishes] "`a > b`.",
    GreaterEqual "greater_equal" [Vanishes, Vanishes] "`a >= b`.",
    Equal "equal" [Vanishes, Vanishes] "`a == b`.",
    NotEqual "not_equal" [Vanishes, Vanishes] "`a != b`.",
    And "bitwise_and" [Vanishes, Vanishes] "`a & b`, on truth values or integers.",
    Or "bitwise_or" [Vanishes, Vanishes] "`a | b`, on truth values or integers.",
    Not "invert" [Vanishes] "`~a`, on a truth value or an integer.",
    Xor "bitwise_xor" [Vanishes, Vanishes] "`a ^ b`, on truth values or integers.",
    LeftShift "left_shift" [Vanishes, Vanishes] "`a << b`, on integers. A count that is negative or too large gives 0.",
    RightShift "right_shift" [Vanishes, Vanishes] "`a >> b`, on integers. Such a count gives 0, or -1 for a negative `a`.",
    Where "where" [Vanishes, Survives, Survives] "`where(c, a, b)`: `a` where `c` is true or nonzero, else `b`.",
    IsNan "isnan" [Vanishes] "Whether `x` is NaN.",
    IsInf "isinf" [Vanishes] "Whether `x` is infinite.",
    IsFinite "isfinite" [Vanishes] "Whether `x` is neither NaN nor infinite.",
    Abs "abs" [Survives] "The absolute value.",
    Sign "sign" [Vanishes] "-1, +0 or 1; NaN for NaN.",
    Signbit "signbit" [Vanishes] "Whether the sign is minus. Every NaN counts as positive.",
    Copysign "copysign" [Survives, Vanishes] "`a` with the sign of `b`. Every NaN counts as positive.",
    Floor "floor" [Survives] "Rounds down to an integer.",
    Ceil "ceil" [Survives] "Rounds up to an integer.",
    Trunc "trunc" [Survives] "Rounds toward zero to an integer.",
    Round "round" [Survives] "The nearest integer, ties to even.",
    Minimum "minimum" [Vanishes, Vanishes] "The smaller operand: NaN if either is, and `a` on a tie.",
    Maximum "maximum" [Vanishes, Vanishes] "The larger operand: NaN if either is, and `a` on a tie.",
    Clip "clip" [Vanishes, Vanishes, Vanishes] "`minimum(maximum(x, low), high)`.",
    Nextafter "nextafter" [Vanishes, Vanishes] "The neighbour of `a` in the direction of `b`.",
    Exp "exp" [Vanishes] "Euler's number to the power `x`.",
    Exp2 "exp2" [Vanishes] "2 to the power `x`.",
    Expm1 "expm1" [Vanishes] "`exp(x) - 1`, accurate near 0.",
    Log "log" [Survives] "The natural logarithm.",
    Log2 "log2" [Survives] "The logarithm to base 2.",
    Log10 "log10" [Survives] "The logarithm to base 10.",
    Log1p "log1p" [Survives] "`log(1 + x)`, accurate near 0.",
    Power "power" [Vanishes, Vanishes] "`a**b`.",
    LiteralPower "literal_power" [Vanishes, Vanishes] "`a**b` by a shorter method, which programs take for a small literal `b`.",
    Sin "sin" [Survives] "The sine of an angle in radians.",
    Cos "cos" [Survives] "The cosine of an angle in radians.",
    Tan "tan" [Survives] "The tangent of an angle in radians.",
    Arcsin "arcsin" [Survives] "The inverse sine.",
    Arccos "arccos" [Survives] "The inverse cosine.",
    Arctan "arctan" [Vanishes] "The inverse tangent.",
    Arctan2 "arctan2" [Vanishes, Vanishes] "`arctan2(y, x)`: the angle of the point (x, y).",
    Sinh "sinh" [Survives] "The hyperbolic sine.",
    Cosh "cosh" [Survives] "The hyperbolic cosine.",
    Tanh "tanh" [Vanishes] "The hyperbolic tangent.",
    Arcsinh "arcsinh" [Survives] "The inverse hyperbolic sine.",
    Arccosh "arccosh" [Survives] "The inverse hyperbolic cosine.",
    Arctanh "arctanh" [Survives] "The inverse hyperbolic tangent.",
    Hypot "hypot" [Survives, Survives] "`sqrt(a*a + b*b)`, without early overflow or underflow.",
    Cbrt "cbrt" [Survives] "The cube root.",
    Erf "erf" [Vanishes] "The error function.",
    Erfc "erfc" [Vanishes] "`1 - erf(x)`, accurate for large `x`.",
    Sigmoid "sigmoid" [Vanishes] "`1/(1 + exp(-x))`, without overflow.",
    Conj "conj" [Survives] "The complex conjugate. A real number is its own.",
    Real "real" [Survives] "The real part, also written `z.real`.",
    Imag "imag" [Vanishes] "The imaginary part, also written `z.imag`. That of a real number is +0.",
    Angle "angle" [Vanishes] "`arctan2(imag(z), real(z))`.",
    // This stays last, for `ALL`.
    Complex "complex" [Survives, Survives] "`complex(re, im)`; `2j` is `complex(0, 2)`. It evaluates to its real part.",
}

/// Other names that NumPy, SciPy and C use.
const ALIASES: &[(&str, Op)] = &[
    ("negative", Op::Negate),
    ("true_divide", Op::Divide),
    ("mod", Op::Remainder),
    ("pow", Op::Power),
    ("float_power", Op::Power),
    ("absolute", Op::Abs),
    ("fabs", Op::Abs),
    ("rint", Op::Round),
    ("around", Op::Round),
    ("fix", Op::Trunc),
    ("asin", Op::Arcsin),
    ("acos", Op::Arccos),
    ("atan", Op::Arctan),
    ("atan2", Op::Arctan2),
    ("asinh", Op::Arcsinh),
    ("acosh", Op::Arccosh),
    ("atanh", Op::Arctanh),
    ("expit", Op::Sigmoid),
    ("conjugate", Op::Conj),
];

impl Op {
    /// The operation that a function name stands for, such as `arctan2` or `atan2`.
    pub fn named(name: &str) -> Option<Self> {
        Self::with_own_name(name).or_else(|| ALIASES.iter().find(|(alias, _)| *alias == name).map(|&(_, op)| op))
    }

    /// How many operands it takes, from 1 to 3.
    #[inline]
    pub fn arity(self) -> usize {
        self.operands().len()
    }

    /// Whether the result can be finite although this operand is not.
    pub fn swallows(self, operand: usize) -> bool {
        self.operands()[operand] == Vanishes
    }

    /// Whether it is `<`, `<=`, `>`, `>=`, `==` or `!=`.
    pub fn is_comparison(self) -> bool {
        matches!(self, Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual | Op::Equal | Op::NotEqual)
    }

    /// Whether it is `&`, `|`, `^` or `~`.
    pub fn is_logical(self) -> bool {
        matches!(self, Op::And | Op::Or | Op::Xor | Op::Not)
    }

    /// Whether it is `isnan`, `isinf` or `isfinite`, which are never tainted.
    pub fn is_classification(self) -> bool {
        matches!(self, Op::IsNan | Op::IsInf | Op::IsFinite)
    }

    /// The operation that stands for this literal power.
    pub(crate) fn for_literal_power(exponent: f64) -> Self {
        let powers =
            [(2.0, Op::Square), (0.5, Op::Sqrt), (-1.0, Op::Reciprocal), (3.0, Op::Cube), (4.0, Op::FourthPower)];
        let general = if crate::math::literal_power::takes(exponent) { Op::LiteralPower } else { Op::Power };
        powers.into_iter().find(|&(power, _)| power == exponent).map_or(general, |(_, op)| op)
    }
}

impl std::fmt::Display for Op {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.name())
    }
}

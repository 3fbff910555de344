//! The statements that random programs are made of. [`Writer::fill`](super::writer::Writer) says what each blank becomes.

/// Each is assigned to a new name. One is chosen from a group, and each group has a weight.
pub(super) const EXPRESSIONS: &[(usize, &[&str])] = &[
    (8, ARITHMETIC),
    (3, ELEMENTWISE),
    (2, GUARDS),
    (5, REDUCTIONS),
    (2, SCANS),
    (5, VIEWS),
    (4, JOINS),
    (3, GATHERS),
    (2, MADE),
    (2, PRODUCTS),
];

#[rustfmt::skip]
const ARITHMETIC: &[&str] = &[
    "{x} {op} {y}", "{y} {op} {x}", "{x} {op} {like}", "{x} {op} {literal}", "{x}*s + {y}", "{x} {op} n", "-{x}",
    "{x} {compare} {y}", "{x} {compare} {literal}", "{x}[{pre}{slice}] {op} {x}[{pre}{other_slice}]",
    "{x}[{pre}1:] - {x}[{pre}:-1]", "{x}[{pre}2:] + {x}[{pre}:-2] - {x}[{pre}1:-1]", "{x} {op} {x}.T",
    "{x}[{pre}None] {op} {x}[{pre}:, None]", "{x}.astype({dtype})", "where({x} > {literal}, {y}, {like})",
];

#[rustfmt::skip]
const ELEMENTWISE: &[&str] = &[
    "{unary}({x})", "{unary}({x})", "{binary}({x}, {y})", "{binary}({x}, {literal})", "sqrt(abs({x}))", "log({x})", "1/{x}",
    "{x} {integer_op} {y}", "{x} {integer_op} {small}", "{x} {integer_op} n", "~{x}", "{x}**{small}", "{x}**n", "{x}**{y}",
    "({x} > 0) {logic} ({y} < 1)", "clip({x}, {literal}, None)", "clip({x}, -1, {y})", "round({x}, {small})", "nan_to_num({x})",
    "isclose({x}, {y})", "complex({x}, {y})", "{x}*(1 + 2j)", "{x}.real", "{x}.imag", "{dtype}({x})", "{x}*100",
];

#[rustfmt::skip]
const GUARDS: &[&str] = &[
    "where(isfinite({x}), {x}, {literal})", "where(isnan({x}), {y}, {x})", "where({x} > 0, log({x}), 0)",
    "where({x} > 0, {x}, -inf)", "exp(where({y} > 0, {x}, -inf) - 1)", "max(where({x} < 1, {x}, -inf), axis={axis})",
    "minimum({x}, inf)", "exp(sum(where({x} > -3, {x}, -inf), axis={axis}))", "exp(cumsum(where({x} > -3, -1.0, -inf), axis={axis}))",
    "exp(materialize(where({x} > 0, 0.5, -inf)))", "exp(pad({x}*1.0, 1, constant_values=-inf))",
];

#[rustfmt::skip]
const REDUCTIONS: &[&str] = &[
    "{reduction}({x}, axis={axes}, keepdims={truth})", "{reduction}({x}, axis={axis})", "{reduction}({x})", "sum({x}, axis={axis})",
    "{x} {op} {reduction}({x}, axis={axes}, keepdims=True)", "{x} - max({x}, axis={axis}, keepdims=True)",
    "{statistic}({x}, axis={axis})", "{statistic}({x}, axis={axis})", "{statistic}({x})", "sum({x}[{x} > 0])", "trace({x})",
    "average({x}, axis={axis}, weights=abs({like}) + 1)", "sum({x}, axis={axis}, dtype={dtype})",
    "sum(({x}[..., None, :3] - {like}.reshape(-1, {x}.shape[-1])[:9, :3])**2, axis=-1)",
];

#[rustfmt::skip]
const SCANS: &[&str] = &[
    "cumsum({x}, axis={axis})", "cumsum({x})", "cumprod({x}, axis={axis})", "minimum.accumulate({x}, axis={axis})",
    "maximum.accumulate({x}, axis={axis})", "nancumsum({x}, axis={axis})",
];

#[rustfmt::skip]
const VIEWS: &[&str] = &[
    "{x}[{subscript}]", "{x}[{pre}{slice}]", "{x}[{pre}{at}]", "{x}[{pre}n:]", "{x}", "{x}.T", "transpose({x}, {order})",
    "flip({x}, {axis})", "expand_dims({x}, {axis})", "swapaxes({x}, 0, {axis})", "moveaxis({x}, {axis}, -1)", "squeeze({x})",
    "{x}.reshape({shape})", "{x}.T.reshape({shape})", "{x}.ravel()", "{x}.flatten()", "{x}.copy()", "materialize({x})",
    "broadcast_to({y}, {x}.shape)", "sliding_window_view({x}, {small}, axis={axis})", "split({x}, [{at}], axis={axis})[1]",
    "sum(sliding_window_view({x}, {small} + 1, axis={axis}), axis=-1)",
];

#[rustfmt::skip]
const JOINS: &[&str] = &[
    "concatenate([{x}, {like}], axis={axis})", "concatenate([{x}[{pre}{slice}], {like}, {x}[{pre}:1]], axis={axis})",
    "stack([{x}, {like}], axis={axis})", "hstack([{x}, {like}])", "vstack([{x}, {like}])", "roll({x}, {shift}, axis={axis})",
    "roll({x}, {shift})", "roll({x}, 1, axis={axis}) + roll({x}, -1, axis=0) - {x}", "pad({x}, {small})",
    "pad({x}, ({small}, 0), mode={mode})", "pad({x}, 1, mode={mode})", "repeat({x}, {small}, axis={axis})", "tile({x}, {small})",
    "diff({x}, axis={axis})", "diff({x}, 2, axis={axis})",
];

#[rustfmt::skip]
const GATHERS: &[&str] = &[
    "{x}[{pre}{indices}]", "{x}[{pre}{indices}]", "take({x}, {indices}, axis={axis})", "{x}[{pre}j % {extent}]",
    "{x}[i % {x}.shape[0], i % {x}.shape[1]]", "{x}[i % {x}.shape[0], ..., -1 - j % {x}.shape[-1]]", "{x}[{pre}argmax({y}) % {extent}]",
    "take_along_axis({x}, argmin({x}, axis={axis}, keepdims=True), {axis})", "{x}.ravel()[abs({like}).astype(int64) % {x}.size]",
    "bincount(abs(i) % 7, minlength=7)", "bincount(({x}.ravel() > 1)*2, weights={like}.ravel(), minlength=4)",
    "histogram({x}, bins=5, range=(-2, 2))[0]", "histogram({x}, bins={small})[0]",
];

#[rustfmt::skip]
const MADE: &[&str] = &[
    "zeros_like({x})", "ones({x}.shape, dtype={dtype})", "full({x}.shape, s)", "{x} + arange({x}.shape[-1])", "arange({extent})",
    "linspace(0, 1, {extent})", "{x}*eye({x}.shape[-2], {x}.shape[-1])", "triu({x}, {shift})", "tril({x})", "{x}/{x}.size",
    "add.outer({x}[{pre}:2], array([1, 2, 3]))",
];

#[rustfmt::skip]
const PRODUCTS: &[&str] = &[
    "{x} @ {y}", "{x} @ {like}.T", "{x}.T @ {like}", "{x}[:{small}] @ {like}.T", "{x} @ swapaxes({like}, -1, -2)[..., :7]",
    "dot({x}.ravel(), {like}.ravel())", "tensordot({x}, {like}[..., :3], axes=(0, 0))", "einsum('...i,...i', {x}, {like})",
];

/// Each changes `{x}`, and mostly keeps its shape and type.
#[rustfmt::skip]
pub(super) const STORES: &[&str] = &[
    "{x}[{subscript}] = {literal}", "{x}[{subscript}] {op}= {literal}", "{x}[{pre}{slice}] = {like}[{pre}{other_slice}]",
    "{x}[{pre}{slice}] = {x}[{pre}{other_slice}]", "{x}[{pre}{slice}] {op}= {x}[{pre}{other_slice}]", "{x}[{pre}{at}] = {x}[{pre}0]*s",
    "{x}[{pre}{at}] = sum({y})", "{x}[{pre}1:-1] = 0.5*({x}[{pre}2:] + {x}[{pre}:-2])", "{x}[{pre}1:] = sqrt({x}[{pre}:-1])",
    "{x}[...] = {y}", "{x} {op}= {y}", "{x} {op}= {literal}", "{x}.T[0] = 1", "{x}.ravel()[::3] = 2", "{x}[{x} > {literal}] = 1",
    "{x}[{like} < 1] += 1", "{x}[isnan({x})] = 0", "{x}[{pre}{indices}] = {literal}", "{x}[{pre}i % {extent}] = {like}[{pre}(i + 1) % {extent}]",
    "{x}[{pre}{indices}] += 1", "add.at({x}, i % len({x}), 1)", "add.at({x}, j % len({x}), {like}[-j % len({x})])",
    "{x}[i % {x}.shape[0], i % {x}.shape[1]] = i", "{x}, {like} = {like}, {x}",
    "{x}[{pre}::2] = {like}[{pre}::-2]; {x}[{pre}1::2] {op}= {x}[{pre}1::2]", "{x}[{pre}0] = {x}[{pre}1]; {x}[..., -1] = {x}[..., -2]",
];

/// The same for the body of a loop, whose counter is `k`.
#[rustfmt::skip]
pub(super) const ROUNDS: &[&str] = &[
    "{x} = 0.5*{x} + {like}", "{x} = roll({x}, 1, axis={axis})", "{x} = {x} - mean({x}, axis={axis}, keepdims=True)", "{x} = {x}*{x}",
    "{x} = {x} + k", "{x} = {x}*1e15", "{x} = where({x} > k, {x} - 1, {x})", "{x}[{pre}k % {extent}] += 1", "{x} = {x} + {like}[{pre}k, None]",
    "{x}[{pre}1:-1] = 0.25*({x}[{pre}2:] + {x}[{pre}:-2])", "t = flip({x}); {x} = (t + {like})/2", "unread = 1/({x} + k - 35)",
    "{x} = 0.5*({x} + roll({x}, 1, axis={axis}))", "{x} = {x} + sqrt(36 - k + 0*{x})", "{x} = {x} + {x}[{pre}[k], ...]",
];

/// Stores that are small beside an array of two axes, and that read what others have stored.
#[rustfmt::skip]
pub(super) const PATCHES: &[&str] = &[
    "a[{pre}{at}] = a[{pre}{at}]", "a[{pre}{small}] {op}= a[{pre}{small}]", "a[{small}, ::{small}] += b[0, ::-1][0]",
    "a[:9:{small}, :9] = a[{small}:, {small}:][:9, 8::-1][::-1][:1]", "a[8::-2, 1:9:{small}] {op}= s", "a[{small}] = a[12::-{small}, 4].sum()",
    "a[:8, :8] = a[:16:2, :16:2].T", "a[{pre}i % 5] = {literal}", "a[i % 7, j % 7] += 1", "a[0, 0] = trace(a)", "a[{subscript}][:1, :3] = s",
];

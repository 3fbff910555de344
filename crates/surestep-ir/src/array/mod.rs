//! What makes a program an array program: shapes, and the operations that are not elementwise.

mod axes;
mod foreign;
mod index_map;
mod layout;
mod product;
mod reduction;
mod shape;
mod shape_error;
mod view;

pub use axes::{Axes, keepdims};
pub(crate) use axes::{distinct_axes, from_front};
pub use foreign::{ArrayType, ForeignError, ForeignFunction, ForeignOperand, ForeignRef, ForeignResult};
pub use index_map::{Coordinate, IndexMap};
pub use layout::{Layout, Strides};
pub use product::{PRODUCT_BLOCK, PRODUCT_RUN, inner_product};
pub(crate) use reduction::with_reductions;
pub use reduction::{BLOCK, CHAINS, Fold, Recipe, Reduction};
pub use shape::{MAX_RANK, Shape, broadcast, count, ravel, unravel};
pub(crate) use shape_error::check_limits;
pub use shape_error::{ShapeError, ShapeErrorKind};
pub(crate) use view::WHOLE_AXIS;
pub use view::{Index, View};

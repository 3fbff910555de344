//! What makes a program an array program: shapes, and the operations that are not elementwise.

mod axes;
mod foreign;
mod index_map;
mod layout;
mod reduction;
mod shape;
mod shape_error;
mod typed;
mod view;

pub(crate) use axes::{AxisList, distinct_axes, from_front};
pub use axes::{Axes, keepdims};
pub use foreign::{ForeignError, ForeignFunction, ForeignOperand, ForeignRef};
pub use index_map::{Coordinate, IndexMap};
pub use layout::{Layout, Strides};
pub(crate) use reduction::with_reductions;
pub use reduction::{BLOCK, CHAINS, Fold, Recipe, Reduction};
pub use shape::{MAX_RANK, Shape, broadcast, count, ravel, unravel};
pub(crate) use shape_error::check_limits;
pub use shape_error::{ShapeError, ShapeErrorKind};
pub use typed::TypedProgram;
pub(crate) use view::WHOLE_AXIS;
pub use view::{Index, View};

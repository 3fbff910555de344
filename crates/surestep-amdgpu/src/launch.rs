//! What a host must know to launch a kernel: its arguments and its grid.

use surestep_pointwise::{Parameter, Role, Storage};

use crate::CompileError;

/// The work-items in a workgroup. Every launch must use exactly this many, all along x.
pub const WORKGROUP_SIZE: u32 = 256;

/// A dispatch counts work-items in 32 bits a dimension, so workgroups come in rows of 2 to this power.
pub(crate) const ROW_BITS: u32 = 23;
pub(crate) const ARGUMENT_BYTES: u32 = 8;
/// A scalar load has 20 bits of offset.
const MAX_ARGUMENTS: usize = (1 << 20) / ARGUMENT_BYTES as usize;

/// One argument of a kernel. Each takes 8 bytes, with no gaps.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument {
    /// Its name in the metadata: `in.X`, `out.X`, `scalar.X`, `count` or `status`.
    pub name: String,
    /// What to pass.
    pub kind: ArgumentKind,
    /// Its byte offset in the argument block.
    pub offset: u32,
}

/// What to pass for an [`Argument`]. A number is a position among the plan's parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// A pointer to this parameter's elements.
    Input(usize, Storage),
    /// A pointer to a staging buffer for this parameter. It must overlap no other array, its own input included.
    Output(usize, Storage),
    /// This parameter's value, as binary64.
    Scalar(usize),
    /// The number of elements, as `u64`.
    Count,
    /// A pointer to a zeroed `u32`, which a refusal makes nonzero.
    Status,
}

/// The arguments, and where the code finds each.
pub(crate) struct Layout {
    pub(crate) arguments: Vec<Argument>,
    pub(crate) places: Vec<Place>,
    pub(crate) count: u32,
    pub(crate) status: u32,
}

/// The offsets of one parameter's arguments. They are equal unless it is both read and written.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) read: u32,
    pub(crate) written: u32,
    /// How its elements are stored, unless it is a scalar.
    pub(crate) array: Option<Storage>,
}

impl Layout {
    pub(crate) fn new(parameters: &[Parameter]) -> Result<Self, CompileError> {
        let needed = parameters.len() + parameters.iter().filter(|p| p.role == Role::Update).count() + 2;
        if needed > MAX_ARGUMENTS {
            return Err(CompileError::Arguments { needed, available: MAX_ARGUMENTS });
        }
        let is_foreign =
            |parameter: &&Parameter| !matches!(parameter.storage, Storage::F64 | Storage::F32 | Storage::Bool);
        if let Some(&Parameter { ref name, storage, .. }) = parameters.iter().find(is_foreign) {
            return Err(CompileError::Storage { name: name.clone(), storage });
        }
        let mut arguments = Vec::with_capacity(needed);
        let mut add = |prefix: &str, name: &str, kind| {
            let offset = arguments.len() as u32 * ARGUMENT_BYTES;
            arguments.push(Argument { name: [prefix, name].concat(), kind, offset });
            offset
        };
        let places = parameters.iter().enumerate().map(|(index, &Parameter { ref name, role, storage })| {
            let read = match role {
                Role::Scalar => add("scalar.", name, ArgumentKind::Scalar(index)),
                Role::Input | Role::Update => add("in.", name, ArgumentKind::Input(index, storage)),
                Role::Output => add("out.", name, ArgumentKind::Output(index, storage)),
            };
            let written =
                if role == Role::Update { add("out.", name, ArgumentKind::Output(index, storage)) } else { read };
            Place { read, written, array: (role != Role::Scalar).then_some(storage) }
        });
        let places = places.collect();
        let (count, status) = (add("", "count", ArgumentKind::Count), add("", "status", ArgumentKind::Status));
        Ok(Self { arguments, places, count, status })
    }
}

/// The workgroups along x, y and z, unless there are more than the kernel can number.
pub(crate) fn grid(count: u64, elements_per_lane: u32) -> Option<[u32; 3]> {
    let groups = count.div_ceil(u64::from(elements_per_lane * WORKGROUP_SIZE)).max(1);
    let last = u32::try_from(groups - 1).ok()?;
    Some([last.saturating_add(1).min(1 << ROW_BITS), (last >> ROW_BITS) + 1, 1])
}

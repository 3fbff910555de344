//! Does what a host does: stages the outputs, launches in the simulator, and publishes unless refused.

use surestep_amdgpu::{Argument, ArgumentKind, Kernel, WORKGROUP_SIZE};
use surestep_pointwise::arbitrary::{Case, Column};
use surestep_pointwise::{RunError, Storage};

use super::assembly::Assembly;
use super::simulator::{Fault, Memory, Wavefront};

/// The columns after a step, or `None` if it was refused.
pub(crate) type Outcome = Option<Vec<Column>>;

/// What an output holds until it is written. It is neither a NaN nor a truth value.
const UNWRITTEN: u8 = 0x5a;

pub(crate) struct Launch<'a> {
    pub(crate) assembly: Assembly,
    pub(crate) arguments: &'a [Argument],
    pub(crate) groups: Vec<[u32; 3]>,
    /// The number of the case's first element. The arrays have no memory before it.
    pub(crate) first: u64,
    /// How many elements follow the case's last. They have no memory either.
    pub(crate) beyond: u64,
}

pub(crate) fn length(case: &Case) -> usize {
    case.columns
        .clone()
        .iter_mut()
        .find_map(|column| column.argument().as_slice().map(|slice| slice.len()))
        .unwrap_or(1)
}

pub(crate) fn interpret(case: &Case) -> Outcome {
    let mut columns = case.columns.clone();
    match case.plan.interpret(&mut columns.iter_mut().map(Column::argument).collect::<Vec<_>>()) {
        Ok(()) => Some(columns),
        Err(RunError::Refused(_)) => None,
        Err(error) => panic!("{error}"),
    }
}

impl<'a> Launch<'a> {
    /// The kernel's own grid for `case`, and a surplus workgroup.
    pub(crate) fn of(kernel: &'a Kernel, case: &Case) -> Self {
        let [groups, ..] = kernel.grid(length(case) as u64).unwrap();
        let groups = (0..=groups).map(|x| [x, 0, 0]).collect();
        Self {
            assembly: Assembly::parse(kernel.assembly()),
            arguments: kernel.arguments(),
            groups,
            first: 0,
            beyond: 0,
        }
    }

    /// Another compiler's code for the same arguments, with at least one element a lane.
    pub(crate) fn of_peer(text: &str, arguments: &'a [Argument], case: &Case) -> Self {
        let groups = (0..(length(case) as u32).div_ceil(WORKGROUP_SIZE)).map(|x| [x, 0, 0]).collect();
        Self { assembly: Assembly::parse(text), arguments, groups, first: 0, beyond: 0 }
    }

    pub(crate) fn run(&self, case: &Case) -> Result<Outcome, Fault> {
        self.traced(case).map(|(outcome, _)| outcome)
    }

    /// Also returns the text of the instructions that the first wavefront executed.
    pub(crate) fn traced(&self, case: &Case) -> Result<(Outcome, Vec<&str>), Fault> {
        let (mut memory, len) = (Memory::default(), length(case));
        let before = |storage: Storage| self.first * storage.width() as u64;
        let values = self.arguments.iter().map(|argument| match argument.kind {
            ArgumentKind::Input(index, storage) => memory.add(to_bytes(&case.columns[index]), false) - before(storage),
            ArgumentKind::Output(_, storage) => {
                memory.add(vec![UNWRITTEN; len * storage.width()], true) - before(storage)
            }
            ArgumentKind::Scalar(index) => u64::from_le_bytes(to_bytes(&case.columns[index]).try_into().unwrap()),
            ArgumentKind::Count => self.first + len as u64 + self.beyond,
            ArgumentKind::Status => memory.add(vec![0; 4], true),
        });
        let values: Vec<_> = values.collect();
        let mut block: Vec<_> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        // The block is aligned to 16 bytes, and LLVM reads up to that.
        block.resize(block.len().next_multiple_of(16), 0);
        let block = memory.add(block, false);
        let mut first_trace = None;
        for (&group, wave) in
            self.groups.iter().flat_map(|group| (0..WORKGROUP_SIZE / 64).map(move |wave| (group, wave)))
        {
            first_trace.get_or_insert(Wavefront::new(&self.assembly, &mut memory, block, group, wave).run()?);
        }
        let (mut columns, mut is_refused) = (case.columns.clone(), false);
        for (argument, address) in self.arguments.iter().zip(values) {
            match argument.kind {
                ArgumentKind::Output(index, storage) => {
                    let staged = memory.bytes(address + before(storage), len * storage.width(), false)?;
                    columns[index] = from_bytes(staged, storage)?;
                }
                ArgumentKind::Status => is_refused = memory.bytes(address, 4, false)? != [0; 4],
                _ => {}
            }
        }
        let trace = first_trace.into_iter().flatten().map(|position| self.assembly.lines[position].text.as_str());
        Ok(((!is_refused).then_some(columns), trace.collect()))
    }
}

fn to_bytes(column: &Column) -> Vec<u8> {
    match column {
        Column::Scalar(value) => value.to_le_bytes().into(),
        Column::Integer(_) => unreachable!("no kernel takes an integer"),
        Column::F64(values) => values.iter().flat_map(|value| value.to_le_bytes()).collect(),
        Column::Bool(values) => values.iter().map(|&value| value.into()).collect(),
        Column::Stored(_, bytes) => bytes.clone(),
    }
}

fn from_bytes(bytes: &[u8], storage: Storage) -> Result<Column, Fault> {
    match storage {
        Storage::F64 => Ok(Column::F64(bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect())),
        Storage::Bool if bytes.iter().all(|&byte| byte < 2) => {
            Ok(Column::Bool(bytes.iter().map(|&byte| byte == 1).collect()))
        }
        Storage::Bool => Err("a truth value is neither 0 nor 1".into()),
        _ => Ok(Column::Stored(storage, bytes.to_vec())),
    }
}

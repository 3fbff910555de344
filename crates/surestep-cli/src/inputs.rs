//! The values that the command line gives to names.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use surestep::pointwise::Program;
use surestep::pointwise::syntax::normalize;
use surestep::runtime::{Runtime, State, Value};

use crate::archive::{Archive, Format, Npz};
use crate::argument::{Argument, Literal, Operand};
use crate::array_file::{ArrayFile, Description};
use crate::failure::{Failure, step_failure};
use crate::npy;

/// A file this small is likely to be broadcast, and so is read once and kept.
const SMALL_BYTES: u64 = 4 << 20;
/// Small files keep to this fraction of the memory limit.
const SMALL_SHARE: u64 = 8;

/// Where arrays are while a step runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Residence {
    /// That of the device, if there is one.
    Memory,
    /// Apart from small inputs, and an output that goes to no file.
    Files,
}

/// The names on offer, before it is known which of them the program reads.
pub(crate) struct Offer<'a> {
    named: BTreeMap<String, Operand<'a>>,
    /// The members of bare archives that could have each other name.
    members: BTreeMap<String, Vec<Member<'a>>>,
    /// By path. Each is opened once.
    archives: HashMap<&'a str, Archive>,
}

#[derive(PartialEq)]
struct Member<'a> {
    path: &'a str,
    name: String,
}

impl<'a> Offer<'a> {
    pub(crate) fn new(arguments: &'a [String]) -> Result<Self> {
        let mut offer = Self { named: BTreeMap::new(), members: BTreeMap::new(), archives: HashMap::new() };
        for argument in arguments {
            match Argument::parse(argument)? {
                Argument::Named(name, operand) => {
                    if let Operand::Member { path, format, .. } = operand {
                        offer.open_archive(path, format)?;
                    }
                    ensure!(offer.named.insert(name.clone(), operand).is_none(), "`{name}` is given twice");
                }
                Argument::Archive(path, format) => offer.add_members(path, format)?,
            }
        }
        offer.members.retain(|name, _| !offer.named.contains_key(name));
        Ok(offer)
    }

    fn open_archive(&mut self, path: &'a str, format: Format) -> Result<()> {
        if !self.archives.contains_key(path) {
            let archive = Archive::open(Path::new(path), format).with_context(|| format!("cannot read {path}"))?;
            self.archives.insert(path, archive);
        }
        Ok(())
    }

    fn add_members(&mut self, path: &'a str, format: Format) -> Result<()> {
        self.open_archive(path, format)?;
        for member in self.archives[path].names() {
            let candidates = self.members.entry(normalize(member).into()).or_default();
            let member = Member { path, name: member.into() };
            if !candidates.contains(&member) {
                candidates.push(member);
            }
        }
        Ok(())
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.named.keys().chain(self.members.keys()).map(String::as_str)
    }

    /// Opens the arrays. `progress` counts the bytes that are read from them.
    pub(crate) fn take(self, program: &Program, progress: &ProgressBar) -> Result<Inputs> {
        let is_read = |name: &str| program.slot(name).is_some_and(|slot| slot.is_input());
        let open_member = |name: &str, path: &str, member: &str| {
            let array = self.archives[path].array(member, progress);
            array.with_context(|| format!("cannot read `{name}` from {path}"))
        };
        let mut values = Vec::new();
        for (name, operand) in &self.named {
            let array = match *operand {
                Operand::Literal(literal) => {
                    values.push((name.clone(), Given::Literal(literal)));
                    continue;
                }
                Operand::Npy(path) => {
                    npy::open(Path::new(path), progress).with_context(|| format!("cannot read `{name}` from {path}"))?
                }
                Operand::Member { path, member: Some(member), .. } => open_member(name, path, member)?,
                Operand::Member { path, member: None, .. } => {
                    bail!(
                        "name a member of the archive, as in {name}={path}:MEMBER; {}",
                        self.archives[path].contents()
                    )
                }
            };
            values.push((name.clone(), if is_read(name) { Given::Array(array) } else { Given::UNREAD }));
        }
        for (name, candidates) in &self.members {
            let given = match &candidates[..] {
                [only] if is_read(name) => Given::Array(open_member(name, only.path, &only.name)?),
                [Member { path, name: member }, other, ..] if is_read(name) => {
                    bail!("`{name}` is in both {path} and {}; choose one, as in {name}={path}:{member}", other.path)
                }
                _ => Given::UNREAD,
            };
            values.push((name.clone(), given));
        }
        values.sort_by_key(|(_, given)| given.bytes());
        let archives = self.archives.into_iter().map(|(path, archive)| (path.to_owned(), archive)).collect();
        Ok(Inputs { values, archives })
    }
}

enum Given {
    Literal(Literal),
    Array(ArrayFile),
}

impl Given {
    /// A name that the program does not read needs no data. It is kept as a hint for a misspelt one.
    const UNREAD: Self = Self::Literal(Literal::Number(0.0));

    fn bytes(&self) -> u64 {
        if let Self::Array(array) = self { array.description.bytes } else { 0 }
    }
}

pub(crate) struct Inputs {
    /// The smallest first.
    values: Vec<(String, Given)>,
    archives: Vec<(String, Archive)>,
}

impl Inputs {
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(|(name, _)| name.as_str())
    }

    /// The `.npz` input that is the same file as `output`, if there is one.
    pub(crate) fn npz_at(&self, output: &Path) -> Option<&Npz> {
        self.archives.iter().find_map(|(path, archive)| match archive {
            Archive::Npz(npz) if same_file::is_same_file(path, output).unwrap_or(false) => Some(npz),
            _ => None,
        })
    }

    pub(crate) fn state(&self, runtime: &Runtime, residence: Residence) -> Result<State<'_>, Failure> {
        let total = self.values.iter().map(|(_, given)| given.bytes()).fold(0, u64::saturating_add);
        let limit = runtime.memory_limit();
        if residence == Residence::Memory && runtime.device().is_none() && total > limit {
            return Err(Failure::refused(anyhow!("the inputs take {total} bytes, but the memory limit is {limit}")));
        }
        let (mut state, mut so_far) = (State::new(), 0_u64);
        for (name, given) in &self.values {
            so_far = so_far.saturating_add(given.bytes());
            let is_kept =
                residence == Residence::Memory || given.bytes() <= SMALL_BYTES && so_far <= limit / SMALL_SHARE;
            let value = match given {
                &Given::Literal(Literal::Boolean(truth)) => Ok(truth.into()),
                &Given::Literal(Literal::Integer(number)) => Ok(Value::Integer(number)),
                &Given::Literal(Literal::Number(number)) => Ok(number.into()),
                &Given::Literal(Literal::Complex(number)) => Ok(number.into()),
                Given::Array(array) => {
                    let Description { ref shape, storage, order, .. } = array.description;
                    let streamed = Value::streamed(array, storage, shape, order);
                    match runtime.device() {
                        Some(device) if residence == Residence::Memory => {
                            streamed.and_then(|file| device.upload(file)).map(Value::from)
                        }
                        None if is_kept => runtime.load(name, array, storage, shape, order).map(Value::from),
                        _ => streamed,
                    }
                }
            };
            state.set(name, value.map_err(step_failure)?);
        }
        Ok(state)
    }
}

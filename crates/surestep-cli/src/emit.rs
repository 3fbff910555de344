//! `surestep emit`: a program's loop or GPU kernel as assembly.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;
use clap::builder::PossibleValuesParser;
use surestep::amdgpu::{Kernel, Options};
use surestep::ir::{Given, Interface, Wanted};
use surestep::native::{Assembly, Isa};
use surestep::pointwise::primitive::Pass;
use surestep::pointwise::{Plan, Program, Role, Signature, Storage};
use surestep::scheduler::Procedure;

use crate::console;
use crate::failure::Failure;
use crate::source::{Source, admission_failure, typed_name};

/// Stands for arrays of any length while the types of the outputs are found.
const ANY_SHAPE: &[usize] = &[1 << 30];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The program file, unless -e gives the text.
    program_file: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
    /// The instruction set, which this machine need not have.
    #[arg(long, value_enum)]
    target: Target,
    /// An input that is one number for all elements. The others are arrays.
    #[arg(long, value_name = "NAME")]
    scalar: Vec<String>,
    /// A name to store [default: the last assignment].
    #[arg(long, value_name = "NAME")]
    out: Vec<String>,
    /// The type of an input, or of every input array. For a name that is only an output, the type to store it as
    /// [default: float64 for inputs, and NumPy's type for outputs].
    #[arg(long = "type", visible_alias = "dtype", value_name = "[NAME=]TYPE", value_parser = typed_name)]
    types: Vec<(Option<String>, Storage)>,
    /// For gfx942: how the instructions of a lane's elements are interleaved.
    #[arg(long, default_value = Options::default().procedure.name())]
    #[arg(value_parser = PossibleValuesParser::new(Procedure::all(0).map(Procedure::name)))]
    procedure: String,
    /// For gfx942: the seed of the random procedure.
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// AMD MI300: a whole file for llvm-mc, whose first lines tell how to launch it. Not yet run on hardware.
    Gfx942,
    Avx512,
    Avx2,
    Neon,
}

pub(crate) fn run(args: Args) -> Result<(), Failure> {
    let plan = admit(&args)?;
    let isa = match args.target {
        Target::Gfx942 => return emit_kernel(&plan, &args),
        Target::Avx512 => Isa::Avx512,
        Target::Avx2 => Isa::Avx2,
        Target::Neon => Isa::Neon,
    };
    let assembly = Assembly::new(&plan, isa, Pass::Screen)?;
    console::print(|out| write!(out, "{assembly}"))?;
    Ok(())
}

fn emit_kernel(plan: &Plan, args: &Args) -> Result<(), Failure> {
    let named = Procedure::all(args.seed).into_iter().find(|procedure| procedure.name() == args.procedure);
    let options = Options { procedure: named.expect("clap allows only their names"), ..Options::default() };
    let kernel = Kernel::compile(plan, options).map_err(Failure::refused)?;
    console::print(|out| out.write_all(kernel.assembly().as_bytes()))?;
    Ok(())
}

fn admit(args: &Args) -> Result<Plan, Failure> {
    let text = args.source.text(args.program_file.as_deref())?;
    let program = Program::parse_with_inputs(&text, args.scalar.iter().map(String::as_str))?;
    let outputs = args.out.iter().map(String::as_str).chain(args.out.is_empty().then(|| program.last_assigned()));
    let outputs: Vec<_> = outputs.collect();
    let (scalars, types) = (scalars(args, &program)?, types(args, &program)?);

    let (mut signature, mut inputs) = (Signature::new(), Vec::new());
    for name in program.slots().iter().filter(|slot| slot.is_input()).map(|slot| slot.name()) {
        let is_weak = scalars.contains(name);
        let common = types.get(&None).filter(|_| !is_weak);
        let storage = types.get(&Some(name)).or(common).copied().unwrap_or(Storage::F64);
        signature = signature.with(name, if is_weak { Role::Scalar } else { Role::Input }, storage);
        inputs.push(Given {
            name,
            storage,
            shape: if is_weak { &[] } else { ANY_SHAPE },
            is_row_major: true,
            is_weak,
            value: None,
        });
    }
    let asked =
        |name| program.slot(name).filter(|slot| !slot.is_input()).and_then(|slot| types.get(&Some(slot.name())));
    let wanted: Vec<_> = outputs.iter().map(|&name| Wanted { name, storage: asked(name).copied() }).collect();
    let interface = Interface { inputs: &inputs, outputs: &wanted, ..Interface::default() };
    let elaborated = program.elaborate(&interface, args.source.rules()).map_err(admission_failure)?;
    for (name, outcome) in outputs.iter().zip(&elaborated.outputs) {
        signature = signature.with(name, Role::Output, outcome.storage);
    }
    Plan::admit(&program, signature, args.source.rules()).map_err(admission_failure)
}

fn scalars<'p>(args: &Args, program: &'p Program) -> Result<HashSet<&'p str>> {
    let input = |name: &String| program.slot(name).filter(|slot| slot.is_input()).map(|slot| slot.name());
    args.scalar.iter().map(|name| input(name).with_context(|| format!("the program has no input {name:?}"))).collect()
}

/// By name. `None` stands for every input array that has no type of its own.
fn types<'a>(args: &'a Args, program: &Program) -> Result<HashMap<Option<&'a str>, Storage>> {
    let mut types = HashMap::new();
    for (name, storage) in &args.types {
        if let Some(name) = name {
            program.slot(name).with_context(|| format!("--type names `{name}`, which the program does not use"))?;
        }
        anyhow::ensure!(types.insert(name.as_deref(), *storage).is_none(), "--type is given twice for one name");
    }
    Ok(types)
}

//! `surestep emit`: a program's loop or GPU kernel as assembly.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use clap::builder::PossibleValuesParser;
use surestep::amdgpu::{Kernel, Options};
use surestep::cuda::{self, Ptx};
use surestep::ir::{Elaborated, Given, Interface, Layout, Wanted};
use surestep::native::{Assembly, Isa};
use surestep::plan::{Input, Output, Request};
use surestep::pointwise::primitive::Pass;
use surestep::pointwise::{Plan, Program, Role, Signature, Storage};
use surestep::scheduler::Procedure;

use crate::console;
use crate::failure::{Failure, admission_failure};
use crate::source::{Source, typed_name};

/// Stands for arrays of any length while the types of the outputs are found.
const ANY_SHAPE: &[usize] = &[1 << 30];
const USUAL_SHAPE: &[usize] = &[1 << 20];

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
    /// For ptx: the shape of an input, or of every input array [default: 1048576].
    #[arg(long = "shape", value_name = "[NAME=]N,N..", value_parser = named_shape)]
    shapes: Vec<(Option<String>, Vec<usize>)>,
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
    /// NVIDIA GPUs: the kernels of any step as a whole file for ptxas, whose comments tell how to launch them.
    Ptx,
    Avx512,
    Avx2,
    Neon,
}

pub(crate) fn run(args: Args) -> Result<(), Failure> {
    let text = args.source.text(args.program_file.as_deref())?;
    let program = Program::parse_with_inputs(&text, args.scalar.iter().map(String::as_str))?;
    let isa = match args.target {
        Target::Gfx942 => return emit_kernel(&admit(&args, &program)?, &args),
        Target::Ptx => return emit_ptx(&args, &program),
        Target::Avx512 => Isa::Avx512,
        Target::Avx2 => Isa::Avx2,
        Target::Neon => Isa::Neon,
    };
    let assembly = Assembly::new(&admit(&args, &program)?, isa, Pass::Screen)?;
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

/// The program with a type for each value.
struct Typed<'a> {
    inputs: Vec<Given<'a>>,
    outputs: Vec<&'a str>,
    elaborated: Elaborated,
}

impl<'a> Typed<'a> {
    /// `usual_shape` is that of each input array for which the arguments give none.
    fn new(args: &'a Args, program: &'a Program, usual_shape: &'a [usize]) -> Result<Self, Failure> {
        let outputs = args.out.iter().map(String::as_str).chain(args.out.is_empty().then(|| program.last_assigned()));
        let outputs: Vec<_> = outputs.collect();
        let scalars = scalars(args, program)?;
        let (types, shapes) = (by_name("--type", &args.types, program)?, by_name("--shape", &args.shapes, program)?);

        let mut inputs = Vec::new();
        for name in program.slots().iter().filter(|slot| slot.is_input()).map(|slot| slot.name()) {
            let is_weak = scalars.contains(name);
            let common = types.get(&None).filter(|_| !is_weak);
            let storage = types.get(&Some(name)).or(common).map_or(Storage::F64, |storage| **storage);
            let shape = shapes.get(&Some(name)).or(shapes.get(&None)).map_or(usual_shape, |shape| shape);
            inputs.push(Given {
                name,
                storage,
                shape: if is_weak { &[] } else { shape },
                is_row_major: true,
                is_weak,
                value: None,
            });
        }

        let asked =
            |name| program.slot(name).filter(|slot| !slot.is_input()).and_then(|slot| types.get(&Some(slot.name())));
        let wanted: Vec<_> =
            outputs.iter().map(|&name| Wanted { name, storage: asked(name).map(|storage| **storage) }).collect();
        let interface = Interface { inputs: &inputs, outputs: &wanted, ..Interface::default() };
        let elaborated = program.elaborate(&interface, args.source.rules()).map_err(admission_failure)?;
        Ok(Self { inputs, outputs, elaborated })
    }
}

fn admit(args: &Args, program: &Program) -> Result<Plan, Failure> {
    if !args.shapes.is_empty() {
        return Err(anyhow!("--shape is only for ptx; the other targets take arrays of any length").into());
    }
    let (typed, mut signature) = (Typed::new(args, program, ANY_SHAPE)?, Signature::new());
    for input in &typed.inputs {
        signature = signature.with(input.name, if input.is_weak { Role::Scalar } else { Role::Input }, input.storage);
    }
    for (name, outcome) in typed.outputs.iter().zip(&typed.elaborated.outputs) {
        signature = signature.with(name, Role::Output, outcome.storage);
    }
    Plan::admit(program, signature, args.source.rules()).map_err(admission_failure)
}

fn emit_ptx(args: &Args, program: &Program) -> Result<(), Failure> {
    let Typed { inputs: given, outputs: names, elaborated } = Typed::new(args, program, USUAL_SHAPE)?;
    let input = |given: &Given<'_>| Input {
        layout: Layout::row_major(given.shape),
        storage: given.storage,
        is_streamed: false,
    };
    let inputs: Vec<_> = given.iter().map(input).collect();
    let outputs: Vec<_> =
        elaborated.outputs.iter().map(|output| Output::checked(&output.parts, output.storage)).collect();
    let nonfinite = args.source.rules().nonfinite;
    let request = Request { program: &elaborated.program, inputs: &inputs, outputs: &outputs, checks: true, nonfinite };
    let schedule = request.plan_grid(&cuda::TARGET, u64::MAX).map_err(Failure::refused)?;
    let values: Vec<_> = (0..given.len()).filter(|&position| given[position].is_weak).collect();
    let ptx = Ptx::new(&schedule, &values, Pass::Screen).map_err(Failure::refused)?;
    // PTX is ASCII, comments included.
    console::print(|out| {
        for (position, Given { name, storage, shape, .. }) in given.iter().enumerate() {
            writeln!(out, "// Input {position} is {}: {storage} {shape:?}", name.escape_default())?;
        }
        for (position, (name, output)) in names.iter().zip(&elaborated.outputs).enumerate() {
            writeln!(out, "// Output {position} is {}: {} {:?}", name.escape_default(), output.storage, output.shape)?;
        }
        write!(out, "// The arena has {} bytes\n{ptx}", schedule.arena_bytes())
    })?;
    Ok(())
}

fn named_shape(text: &str) -> Result<(Option<String>, Vec<usize>)> {
    let (name, extents) = crate::name::optional(text);
    let extents = extents.split_terminator(',').map(|extent| extent.trim().parse()).collect::<Result<_, _>>();
    Ok((name, extents.context("a shape is extents with commas between them, such as 4096,2048")?))
}

fn scalars<'p>(args: &Args, program: &'p Program) -> Result<HashSet<&'p str>> {
    let input = |name: &String| program.slot(name).filter(|slot| slot.is_input()).map(|slot| slot.name());
    args.scalar.iter().map(|name| input(name).with_context(|| format!("the program has no input {name:?}"))).collect()
}

/// The values of an option. `None` stands for every input array that has none of its own.
fn by_name<'a, T>(
    option: &str,
    values: &'a [(Option<String>, T)],
    program: &Program,
) -> Result<HashMap<Option<&'a str>, &'a T>> {
    let mut found = HashMap::new();
    for (name, value) in values {
        if let Some(name) = name {
            program.slot(name).with_context(|| format!("{option} names `{name}`, which the program does not use"))?;
        }
        anyhow::ensure!(found.insert(name.as_deref(), value).is_none(), "{option} is given twice for one name");
    }
    Ok(found)
}

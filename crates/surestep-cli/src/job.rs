//! The arguments that `run`, `bench` and `explain` share, loaded and ready to compile.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use surestep::cpu::{DomainId, Topology};
use surestep::native::{CompileError, Isa};
use surestep::pointwise::Program;
use surestep::pointwise::syntax::{is_name, normalize};
use surestep::runtime::{Runtime, State, Step, StepError, Value, parse_with_inputs};

use crate::failure::Failure;
use crate::npy;
use crate::source::{Source, admission_failure};

#[derive(clap::Args)]
#[command(
    override_usage = "surestep run|bench|explain (PROGRAM_FILE | -e TEXT) [NAME=FILE.npy | NAME=NUMBER]... [OPTIONS]"
)]
pub(crate) struct Args {
    /// The program file, unless -e gives the text. Then the inputs: NAME=FILE.npy or NAME=NUMBER.
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<String>,
    /// Write the last value of NAME to a file, which may be an input. Without this, the last assignment is summarised.
    #[arg(long, value_name = "NAME=FILE.npy")]
    out: Vec<String>,
    #[command(flatten)]
    source: Source,
    /// The instruction set. All give the same bits.
    #[arg(long, default_value = "auto", value_parser = isa_parser())]
    isa: Isa,
    /// The most threads to use [default: every CPU that the process may use].
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The CPU domain to work in, as `surestep topology` numbers them.
    #[arg(long, value_name = "ID")]
    domain: Option<u32>,
    /// The most memory for inputs, outputs and intermediates [default: that of the machine or cgroup].
    #[arg(long, value_name = "BYTES")]
    memory: Option<u64>,
}

fn isa_parser() -> impl TypedValueParser<Value = Isa> {
    let names = PossibleValuesParser::new(["auto"].into_iter().chain(Isa::ALL.map(Isa::name)));
    names.map(|name| Isa::ALL.into_iter().find(|isa| isa.name() == name).unwrap_or_else(Isa::best))
}

pub(crate) struct Job {
    text: String,
    runtime: Runtime,
    pub(crate) inputs: State<'static>,
    /// Each output's name and file. With none, the last assignment is the output.
    pub(crate) files: Vec<(String, PathBuf)>,
}

impl Job {
    pub(crate) fn load(args: Args) -> Result<Self, Failure> {
        let (file, bindings) = match args.arguments.split_first() {
            Some((file, bindings)) if !args.source.is_inline() => (Some(Path::new(file)), bindings),
            _ => (None, &args.arguments[..]),
        };
        let text = args.source.text(file)?;
        let bindings = bindings.iter().map(|binding| split(binding)).collect::<Result<Vec<_>, _>>()?;
        let files = args.out.iter().map(|out| split(out).map(|(name, file)| (name.to_owned(), file.into())));
        let files = files.collect::<Result<_, _>>()?;
        // Faults in the text should not wait for large files to load.
        let program = parse_with_inputs(&text, bindings.iter().map(|&(name, _)| name))?;
        let runtime = runtime(&args)?;
        let inputs = load_inputs(&runtime, &program, &bindings)?;
        Ok(Self { text, runtime, inputs, files })
    }

    /// Goes all the way from the text.
    pub(crate) fn compile(&self) -> Result<(Program, Step), Failure> {
        let program = parse_with_inputs(&self.text, self.inputs.iter().map(|(name, _)| name))?;
        let mut outputs: Vec<_> = self.files.iter().map(|(name, _)| name.as_str()).collect();
        if outputs.is_empty() {
            outputs.push(program.last_assigned());
        }
        let step =
            self.runtime.clone().with_new_store().compile(&program, &self.inputs, &outputs).map_err(step_failure)?;
        Ok((program, step))
    }
}

fn runtime(args: &Args) -> Result<Runtime, Failure> {
    if !args.isa.is_available() {
        return Err(CompileError::Unavailable(args.isa).into());
    }
    let mut runtime = Runtime::new().with_isa(args.isa).with_rules(args.source.rules());
    if let Some(threads) = args.threads {
        runtime = runtime.with_topology(Topology::discover().with_threads(threads));
    }
    if let Some(domain) = args.domain {
        runtime = runtime.with_domain(DomainId(domain));
    }
    Ok(if let Some(bytes) = args.memory { runtime.with_memory_limit(bytes) } else { runtime })
}

fn split(binding: &str) -> anyhow::Result<(&str, &str)> {
    let parts = binding.split_once('=').filter(|(name, value)| is_name(&normalize(name)) && !value.is_empty());
    parts.with_context(|| format!("expected NAME=FILE.npy or NAME=NUMBER, not {binding:?}"))
}

fn load_inputs(runtime: &Runtime, program: &Program, bindings: &[(&str, &str)]) -> Result<State<'static>, Failure> {
    let (mut state, mut read) = (State::new(), vec![]);
    let unreadable = |name, path| move || format!("cannot read `{name}` from {path}");
    for &(name, text) in bindings {
        let value = match text {
            "True" | "False" => Value::Boolean(text == "True"),
            _ if let Ok(number) = text.parse() => Value::Number(number),
            _ => {
                let header = npy::Header::read(Path::new(text)).with_context(unreadable(name, text))?;
                // A name that the program does not read needs no data.
                read.extend(program.slot(name).is_some_and(|slot| slot.is_input()).then_some((name, text, header)));
                Value::Number(0.0)
            }
        };
        if state.set(name, value).is_some() {
            return Err(anyhow!("`{name}` is given twice").into());
        }
    }
    let (bytes, limit) =
        (read.iter().fold(0_u64, |sum, (.., header)| sum.saturating_add(header.bytes)), runtime.memory_limit());
    if bytes > limit {
        return Err(Failure::refused(anyhow!("the inputs take {bytes} bytes, but the memory limit is {limit}")));
    }
    for (name, path, header) in read {
        let mut array = runtime.zeros(&header.shape, header.storage).map_err(step_failure)?;
        header.read_elements(Path::new(path), &mut array).with_context(unreadable(name, path))?;
        state.set(name, array);
    }
    Ok(state)
}

pub(crate) fn step_failure(error: StepError) -> Failure {
    match error {
        StepError::Admission(error) => admission_failure(error),
        StepError::Refused(_)
        | StepError::OverLimit { .. }
        | StepError::Allocation(_)
        | StepError::Inexact { .. }
        | StepError::Size(_)
        | StepError::Arena(_) => Failure::refused(error),
        _ => error.into(),
    }
}

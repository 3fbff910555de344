//! The runtime that the whole process shares.
//!
//! Its lock is taken only with the GIL, and no Python runs under it. So `os.fork` never finds it held, and the child
//! starts workers of its own.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use surestep::cpu::Topology;
use surestep::ir::Nonfinite;
use surestep::native::Isa;
use surestep::runtime::Runtime;

const ISA_VARIABLE: &str = "SURESTEP_ISA";

static PROCESS: Mutex<Option<Process>> = Mutex::new(None);

struct Process {
    /// The others are clones of it, so they share its compiled kernels and its memory limit.
    on_all_cpus: Runtime,
    by_threads: BTreeMap<NonZeroUsize, Runtime>,
    /// For each policy and number of threads. Each keeps the plans of its transactions.
    by_settings: Vec<(Nonfinite, Option<NonZeroUsize>, Runtime)>,
    chosen_threads: Option<NonZeroUsize>,
}

impl Process {
    fn with<R>(_gil: Python<'_>, work: impl FnOnce(&mut Self) -> R) -> PyResult<R> {
        let mut process = PROCESS.lock().unwrap_or_else(PoisonError::into_inner);
        let process = match &mut *process {
            Some(process) => process,
            none => none.insert(Self {
                on_all_cpus: Runtime::new().with_isa(chosen_isa()?),
                by_threads: BTreeMap::new(),
                by_settings: vec![],
                chosen_threads: None,
            }),
        };
        Ok(work(process))
    }

    fn topology(&self) -> &Topology {
        self.on_all_cpus.machine().topology()
    }

    fn runtime(&mut self, threads: Option<NonZeroUsize>) -> &Runtime {
        match threads.or(self.chosen_threads) {
            Some(threads) if threads.get() != self.topology().threads() => {
                let (runtime, topology) = (self.on_all_cpus.clone(), self.topology().clone());
                self.by_threads.entry(threads).or_insert_with(|| runtime.with_topology(topology.with_threads(threads)))
            }
            _ => &self.on_all_cpus,
        }
    }
}

/// A runtime with this many threads, or else with those of [`set_num_threads`]. Equal counts share one pool.
pub(crate) fn runtime(py: Python<'_>, nonfinite: Nonfinite, threads: Option<NonZeroUsize>) -> PyResult<Runtime> {
    with_runtime(py, nonfinite, threads, Runtime::clone)
}

/// Lends that runtime to `work`, which must be brief and run no Python.
pub(crate) fn with_runtime<R>(
    py: Python<'_>,
    nonfinite: Nonfinite,
    threads: Option<NonZeroUsize>,
    work: impl FnOnce(&Runtime) -> R,
) -> PyResult<R> {
    Process::with(py, |process| {
        let threads = threads.or(process.chosen_threads);
        let known = process.by_settings.iter().position(|own| (own.0, own.1) == (nonfinite, threads));
        let position = known.unwrap_or_else(|| {
            let runtime = process.runtime(threads).clone().with_rules(nonfinite);
            process.by_settings.push((nonfinite, threads, runtime));
            process.by_settings.len() - 1
        });
        work(&process.by_settings[position].2)
    })
}

/// The instruction set that the environment names, or else the fastest.
pub(crate) fn chosen_isa() -> PyResult<Isa> {
    let Some(name) = std::env::var_os(ISA_VARIABLE).filter(|name| !name.is_empty()) else { return Ok(Isa::best()) };
    Isa::available().find(|isa| isa.name() == name).ok_or_else(|| {
        let choices = instruction_sets().join(", ");
        PyValueError::new_err(format!("{ISA_VARIABLE} is {name:?}, but on this CPU it must be one of {choices}"))
    })
}

pub(crate) fn nonfinite_named(name: &str) -> PyResult<Nonfinite> {
    match name {
        "refuse" => Ok(Nonfinite::Refuse),
        "outputs" => Ok(Nonfinite::Outputs),
        "allow" => Ok(Nonfinite::Allow),
        _ => Err(PyValueError::new_err(format!("nonfinite must be 'refuse', 'outputs' or 'allow', not {name:?}"))),
    }
}

pub(crate) fn thread_count(threads: i64) -> PyResult<NonZeroUsize> {
    let most = Topology::MAX_THREADS;
    let count = usize::try_from(threads).ok().filter(|&count| count <= most).and_then(NonZeroUsize::new);
    count.ok_or_else(|| PyValueError::new_err(format!("the number of threads must be from 1 to {most}, not {threads}")))
}

/// The most threads that one call uses. At first, that is one for each CPU that the process may use.
#[pyfunction]
pub(crate) fn get_num_threads(py: Python<'_>) -> PyResult<usize> {
    Process::with(py, |process| process.chosen_threads.map_or_else(|| process.topology().threads(), NonZeroUsize::get))
}

/// Sets the most threads that one call uses, and returns the number before. It changes no result.
#[pyfunction]
pub(crate) fn set_num_threads(py: Python<'_>, nthreads: i64) -> PyResult<usize> {
    let (before, threads) = (get_num_threads(py)?, thread_count(nthreads)?);
    Process::with(py, |process| process.chosen_threads = Some(threads))?;
    Ok(before)
}

/// The values that SURESTEP_ISA can have on this CPU, the faster first.
#[pyfunction]
pub(crate) fn instruction_sets() -> Vec<&'static str> {
    Isa::available().map(Isa::name).collect()
}

/// How many kernels this process has compiled.
#[pyfunction]
pub(crate) fn compiled_kernels(py: Python<'_>) -> PyResult<u64> {
    Process::with(py, |process| process.on_all_cpus.fusion_statistics().misses)
}

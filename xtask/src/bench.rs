//! Benchmarks against peers that the workspace does not depend on.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use xshell::{Shell, cmd};

/// Prints the path of the OpenBLAS in NumPy's wheel.
const FIND_OPENBLAS: &str = "import glob, numpy; print(*glob.glob(numpy.__path__[0] + '.libs/libscipy_openblas*'))";

#[derive(Subcommand)]
pub(crate) enum Benchmark {
    /// Time matching against cached plans beside burn-fusion. The first run compiles burn, which takes minutes.
    Fusion,
    /// Time whole steps in both widths beside ndarray, a copy, NumPy, JAX and, if it is installed, torch.compile.
    Steps(Script),
    /// Time matrix products beside OpenBLAS and faer, on one thread and two. The first run compiles faer.
    Products {
        /// Any of squares, small and thin [default: all].
        groups: Vec<String>,
    },
    /// Time two-layer networks and attention beside NumPy, JAX and, if it is installed, torch.compile.
    Networks(Script),
    /// Time integer, bit and image formulas beside Numba, in cache and from memory.
    Integers(Script),
    /// Time float32, uint16 and complex arrays beside NumPy, numexpr and Numba.
    Stored,
    /// Time `surestep run` on a 2 GB file beside copying it. Needs GNU time, and 4 GB free under `target`.
    Files,
    /// Time the workloads beside NumPy, numexpr, Numba, JAX and gcc, and write the table and chart in docs/performance.md.
    ///
    /// With any argument, the docs are left alone. With --float32, it compares float32 with float64 instead.
    Peers(Script),
    /// Time the Python package beside NumPy, JAX, Numba, numexpr, ONNX Runtime and PyTorch.
    Python {
        /// Passed on to its benchmark, such as --only NAME...
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

#[derive(Args, Default)]
pub(crate) struct Script {
    /// The `surestep` command to time [default: a new release build].
    #[arg(long, value_name = "PATH")]
    cli: Option<PathBuf>,
    /// Passed on to the script in xtask/python, such as --only NAME...
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<String>,
}

pub(crate) fn run(shell: &Shell, benchmark: Benchmark) -> Result<()> {
    match benchmark {
        Benchmark::Fusion => cmd!(shell, "cargo run --release --manifest-path benches/burn/Cargo.toml").run()?,
        Benchmark::Steps(script) => {
            if script.cli.is_none() && script.arguments.is_empty() {
                cmd!(shell, "cargo bench --package surestep-runtime --bench peers").run()?;
            }
            script.run(shell, "steps")?;
        }
        Benchmark::Products { groups } => {
            let python = crate::python::environment(shell)?;
            let openblas = cmd!(shell, "{python} -c {FIND_OPENBLAS}").read()?;
            cmd!(shell, "cargo run --release --manifest-path benches/products/Cargo.toml -- {openblas} {groups...}")
                .run()?;
        }
        Benchmark::Networks(script) => script.run(shell, "networks")?,
        Benchmark::Integers(script) => script.run(shell, "integers")?,
        Benchmark::Python { arguments } => crate::wheel::bench(shell, &arguments)?,
        Benchmark::Stored => Script::default().run(shell, "stored")?,
        Benchmark::Files => Script::default().run(shell, "files")?,
        Benchmark::Peers(mut script) => {
            if script.cli.is_none() && script.arguments.is_empty() {
                script.arguments = vec!["--docs".into(), "docs".into()];
            }
            script.run(shell, "compare")?;
        }
    }
    Ok(())
}

impl Script {
    fn run(self, shell: &Shell, name: &str) -> Result<()> {
        let (python, arguments) = (crate::python::environment(shell)?, self.arguments);
        let cli = match self.cli {
            Some(path) => std::path::absolute(path)?,
            None => {
                cmd!(shell, "cargo build --release --package surestep-cli").run()?;
                "target/release/surestep".into()
            }
        };
        Ok(cmd!(shell, "{python} xtask/python/{name}.py {cli} {arguments...}").run()?)
    }
}

//! Development tasks, run as `cargo xtask TASK`.

#![forbid(unsafe_code)]

mod bench;
mod ci;
mod cross;
mod gpu;
mod install;
mod layers;
mod libm;
mod platforms;
mod python;
mod toolchain;
mod valgrind;
mod wheel;
mod workspace;

use anyhow::Result;
use clap::Parser;
use xshell::{Shell, cmd};

/// Development tasks for the Surestep workspace.
#[derive(Parser)]
enum Task {
    /// Measure each math function's worst error against MPFR. Takes function names, --points and --seed.
    Accuracy {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Time a part of Surestep beside its peers.
    #[command(subcommand)]
    Bench(bench::Benchmark),
    /// Run every check that a change must pass.
    Ci,
    /// Derive the math functions' constants again.
    Coefficients,
    /// Run the back end's tests under qemu: on NEON, on AVX2 alone, and on x86 without AVX.
    Cross,
    /// Test on an NVIDIA GPU, and time it beside torch.compile, JAX and CuPy. It needs no network once the crates are fetched.
    Gpu(gpu::Hardware),
    /// Install the command and the Python package, use each crate alone, and build each feature alone.
    Install,
    /// Check crate dependencies against the layer table.
    Layers,
    /// Check that no library computes with the C library.
    Libm,
    /// Check the build for macOS on arm64, for Windows, and for a CPU that has only the interpreter.
    Platforms,
    /// Run the tests of the crates with unsafe code under memcheck.
    Valgrind,
    /// Build the Python package, install it in a new environment, and test it there. Takes pytest's arguments.
    Wheel {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

fn main() -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    match Task::parse() {
        Task::Accuracy { arguments } => {
            Ok(cmd!(shell, "cargo run --release --package surestep-tests --bin accuracy -- {arguments...}").run()?)
        }
        Task::Bench(benchmark) => bench::run(&shell, benchmark),
        Task::Ci => ci::run(&shell),
        Task::Coefficients => python::write_coefficients(&shell),
        Task::Cross => cross::run(&shell),
        Task::Gpu(hardware) => gpu::run(&shell, hardware),
        Task::Install => install::run(&shell),
        Task::Layers => layers::check(&shell),
        Task::Libm => libm::check(&shell),
        Task::Platforms => platforms::check(&shell),
        Task::Valgrind => valgrind::run(&shell),
        Task::Wheel { arguments } => wheel::check(&shell, &arguments),
    }
}

//! The Python package, installed by pip with the command that the README gives.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::wheel::{FOLDER, new_environment};

const PROGRAM: &str = "import numpy, surestep
x = numpy.arange(4.0)
print(surestep.jit(lambda x: (x*x).sum())(x), surestep.evaluate('sum(2*x)'))";

pub(super) fn check(shell: &Shell, repository: &str) -> Result<()> {
    let python = new_environment(shell, &shell.current_dir().join("environment"))?;
    let source = format!("git+{repository}#subdirectory={FOLDER}");
    cmd!(shell, "{python} -m pip install --quiet --disable-pip-version-check {source}")
        .env("MATURIN_PEP517_ARGS", "--profile=dev")
        .run()?;
    let printed = cmd!(shell, "{python} -c {PROGRAM}").read()?;
    ensure!(printed == "14.0 12.0", "the installed package printed {printed:?}");
    Ok(())
}

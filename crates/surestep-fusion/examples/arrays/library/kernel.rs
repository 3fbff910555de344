//! Compiles kernels to a register program, and runs plans.

use std::collections::HashMap;

use surestep_fusion::{Execution, Kernel, Operations, TensorId};

use super::operation::{Buffer, Op, coordinates};

pub(crate) type Memory = HashMap<TensorId, Buffer>;

/// The registers are the plan's relative tensors.
pub(crate) struct Instruction {
    function: fn(f64, f64) -> f64,
    first: usize,
    second: Second,
    result: usize,
}

enum Second {
    Register(usize),
    Slot(usize),
}

pub(crate) fn compile(body: Operations<'_, Op>, kernel: &Kernel<Op>) -> Vec<Instruction> {
    let instructions = kernel.operations().iter().map(|&position| {
        let operation = body.get(position)?;
        let last_input = Second::Register(operation.inputs().last()?.tensor().index());
        Some(Instruction {
            function: operation.kind()?.pointwise()?,
            first: operation.inputs()[0].tensor().index(),
            second: operation.scalars().next().map_or(last_input, Second::Slot),
            result: operation.results().next()?.index(),
        })
    });
    instructions.collect::<Option<_>>().expect("the fuser groups only pointwise operations")
}

pub(crate) fn run(execution: &Execution<'_, Op>, memory: &mut Memory) {
    for kernel in execution.plan().kernels() {
        let inputs: Vec<_> = kernel.inputs().iter().map(|input| &memory[&execution.id(input.tensor())]).collect();
        let outputs = match (kernel.outputs().first(), kernel.recipe()) {
            (None, _) => Vec::new(),
            (Some(&output), Some(program)) => run_fused(execution, kernel, program, &inputs, execution.shape(output)),
            (Some(&output), None) => vec![run_unfused(execution, kernel, memory, execution.shape(output))],
        };
        memory.extend(kernel.outputs().iter().map(|&output| execution.id(output)).zip(outputs));
        for input in kernel.inputs().iter().filter(|input| input.is_last_use()) {
            memory.remove(&execution.id(input.tensor()));
        }
    }
    for &tensor in execution.plan().released() {
        memory.remove(&execution.id(tensor));
    }
}

fn run_fused(
    execution: &Execution<'_, Op>,
    kernel: &Kernel<Op>,
    program: &[Instruction],
    inputs: &[&Buffer],
    shape: &[usize],
) -> Vec<Buffer> {
    let mut outputs = vec![Buffer::new(shape, |_| 0.0); kernel.outputs().len()];
    let mut registers = vec![0.0; execution.ids().len()];
    for index in 0..shape.iter().product() {
        let at = coordinates(shape, index);
        for (input, buffer) in kernel.inputs().iter().zip(inputs) {
            registers[input.tensor().index()] = buffer.at(&at);
        }
        for Instruction { function, first, second, result } in program {
            let second = match *second {
                Second::Register(register) => registers[register],
                Second::Slot(slot) => execution.scalars()[slot],
            };
            registers[*result] = function(registers[*first], second);
        }
        for (output, buffer) in kernel.outputs().iter().zip(&mut outputs) {
            buffer.values[index] = registers[output.index()];
        }
    }
    outputs
}

fn run_unfused(execution: &Execution<'_, Op>, kernel: &Kernel<Op>, memory: &Memory, shape: &[usize]) -> Buffer {
    let operation = execution.plan().body().get(kernel.operations()[0]).expect("a kernel lies in its plan's body");
    let inputs: Vec<_> = operation.inputs().iter().map(|input| &memory[&execution.id(input.tensor())]).collect();
    let kind = operation.kind().expect("no kernel holds a drop");
    kind.evaluate(&inputs, &execution.scalars()[operation.scalars()], shape)
}

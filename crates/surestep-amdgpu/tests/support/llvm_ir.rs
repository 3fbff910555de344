//! The same kernel as LLVM IR: the same primitives, checks, arguments, grid and handling of tails.

use surestep_amdgpu::{Argument, ArgumentKind, WORKGROUP_SIZE};
use surestep_pointwise::primitive::{Dataflow, Definition, Features, Pass, Primitive, ValueId, Width};
use surestep_pointwise::{Plan, Storage};

use super::llvm_primitives::word_type;

const POINTER: &str = "ptr addrspace(1)";

pub(super) struct Function<'a> {
    arguments: &'a [Argument],
    body: String,
    values: usize,
}

/// A kernel called `name`, in which each lane takes `elements`.
pub(crate) fn kernel(name: &str, plan: &Plan, arguments: &[Argument], elements: u32) -> String {
    let optional = |primitive, _| primitive == Primitive::Scale;
    let lower = |pass| plan.lower(pass, Features { optional, ..Features::default() }).unwrap();
    let mut function = Function { arguments, body: String::new(), values: 0 };
    let group_elements = elements * WORKGROUP_SIZE;
    let [count, status] = [2, 1].map(|from_end| arguments.len() - from_end);
    function.body = format!(
        "entry:
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %row = shl i32 %y, 23
  %group = add i32 %x, %row
  %wide = zext i32 %group to i64
  %first = mul i64 %wide, {group_elements}
  %some = icmp ult i64 %first, %a{count}
  br i1 %some, label %screen, label %end
screen:
  %left = sub i64 %a{count}, %first
  %here = call i64 @llvm.umin.i64(i64 %left, i64 {group_elements})
  %narrow = trunc i64 %here to i32
  %last = add i32 %narrow, -1
"
    );
    let distances: Vec<_> = (0..elements).map(|element| (element * WORKGROUP_SIZE).to_string()).collect();
    let alarm = function.pass(&lower(Pass::Screen), &distances);
    let alarmed = function.any_lane(&alarm);
    function.body += &format!(
        "  br i1 {alarmed}, label %complete, label %end, !prof !{{!\"branch_weights\", i32 1, i32 10000}}
complete:
  %distance = phi i32 [0, %screen], [%next, %complete]
  %before = phi i1 [false, %screen], [%raised, %complete]
"
    );
    let alarm = function.pass(&lower(Pass::Complete), &["%distance".into()]);
    let refused = function.any_lane(&alarm);
    let parameters = arguments.iter().enumerate().map(|(position, argument)| match argument.kind {
        ArgumentKind::Scalar(_) => format!("double %a{position}"),
        ArgumentKind::Count => format!("i64 %a{position}"),
        _ => format!("{POINTER} %a{position}"),
    });
    format!(
        "define amdgpu_kernel void @{name}({}) \"amdgpu-flat-work-group-size\"=\"{WORKGROUP_SIZE},{WORKGROUP_SIZE}\"
    !reqd_work_group_size !{{i32 {WORKGROUP_SIZE}, i32 1, i32 1}} {{
{}  %raised = or i1 %before, {refused}
  %next = add i32 %distance, {WORKGROUP_SIZE}
  %again = icmp ult i32 %next, {group_elements}
  br i1 %again, label %complete, label %judge
judge:
  br i1 %raised, label %refuse, label %end
refuse:
  store i32 1, {POINTER} %a{status}
  br label %end
end:
  ret void
}}
",
        parameters.collect::<Vec<_>>().join(", "),
        function.body
    )
}

impl Function<'_> {
    pub(super) fn value(&mut self, expression: String) -> String {
        self.values += 1;
        self.body += &format!("  %v{} = {expression}\n", self.values);
        format!("%v{}", self.values)
    }

    fn any_lane(&mut self, mask: &str) -> String {
        let lanes = self.value(format!("call i64 @llvm.amdgcn.ballot.i64(i1 {mask})"));
        self.value(format!("icmp ne i64 {lanes}, 0"))
    }

    fn address(&mut self, parameter: u32, is_written: bool, index: &str) -> (String, Storage) {
        let found =
            self.arguments.iter().enumerate().find_map(|(position, argument)| match (argument.kind, is_written) {
                (ArgumentKind::Input(owner, storage), false) | (ArgumentKind::Output(owner, storage), true) => {
                    (owner == parameter as usize).then_some((position, storage))
                }
                _ => None,
            });
        let (position, storage) = found.unwrap();
        let kind = word_type(storage.lane());
        let start = self.value(format!("getelementptr inbounds {kind}, {POINTER} %a{position}, i64 %first"));
        (self.value(format!("getelementptr inbounds {kind}, {POINTER} {start}, i64 {index}")), storage)
    }

    /// Computes the elements at these distances from the lane's first, stores them, and returns the alarm. All loads
    /// come before all stores, so that LLVM is free to interleave the elements.
    fn pass(&mut self, dataflow: &Dataflow, distances: &[String]) -> String {
        let (mut alarm, mut stores) = ("false".to_owned(), Vec::new());
        for distance in distances {
            let wanted = self.value(format!("add nuw i32 %lane, {distance}"));
            let clamped = self.value(format!("call i32 @llvm.umin.i32(i32 {wanted}, i32 %last)"));
            let index = self.value(format!("zext i32 {clamped} to i64"));
            let mut values = Vec::new();
            for (id, _) in dataflow.values() {
                let value = self.define(dataflow, id, &values, &index);
                values.push(value);
            }
            let is_nonfinite = |id: &ValueId| {
                self.apply(
                    Primitive::NonFinite,
                    dataflow.widths[id.index()],
                    [&values[id.index()]; 3].map(String::as_str),
                )
            };
            let watched: Vec<_> = dataflow.watched.iter().map(is_nonfinite).collect();
            let masks = dataflow.alarm.iter().chain(&dataflow.uniform_alarm).map(|id| values[id.index()].clone());
            alarm = masks.chain(watched).fold(alarm, |alarm, mask| self.value(format!("or i1 {alarm}, {mask}")));
            stores.extend(
                dataflow.stores.iter().map(|&(parameter, id)| (parameter, index.clone(), values[id.index()].clone())),
            );
        }
        for (parameter, index, value) in stores {
            let (address, storage) = self.address(parameter, true, &index);
            self.body += &format!("  store {} {value}, {POINTER} {address}\n", word_type(storage.lane()));
        }
        alarm
    }

    /// A word has its [`word_type`], and a mask is an `i1`.
    fn define(&mut self, dataflow: &Dataflow, id: ValueId, values: &[String], index: &str) -> String {
        let width = dataflow.operand_width(id);
        match dataflow.definitions[id.index()] {
            Definition::Word(bits) if width == Width::Bits64 => format!("{bits:#018x}"),
            Definition::Word(bits) => self.value(format!("bitcast i{} {bits} to {}", width.bits(), word_type(width))),
            Definition::Mask(set) => set.to_string(),
            Definition::Scalar(parameter) => {
                let kind = ArgumentKind::Scalar(parameter as usize);
                format!("%a{}", self.arguments.iter().position(|argument| argument.kind == kind).unwrap())
            }
            Definition::Load(parameter, _) => {
                let (address, _) = self.address(parameter, false, index);
                self.value(format!("load {}, {POINTER} {address}", word_type(width)))
            }
            Definition::Apply(primitive, operands) => {
                self.apply(primitive, width, operands.map(|id| values[id.index()].as_str()))
            }
            Definition::Call(..) | Definition::Magic(..) => unreachable!("calls were not asked for"),
        }
    }
}

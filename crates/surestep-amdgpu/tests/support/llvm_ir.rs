//! The same kernel as LLVM IR: the same primitives, checks, arguments, grid and handling of tails.

use surestep_amdgpu::{Argument, ArgumentKind, WORKGROUP_SIZE};
use surestep_pointwise::primitive::{Dataflow, Definition, Features, Pass, Predicate, Primitive, Relation, Rounding};
use surestep_pointwise::{Plan, Storage};

const POINTER: &str = "ptr addrspace(1)";
const NONFINITE_CLASSES: u32 = 0x207;

struct Function<'a> {
    arguments: &'a [Argument],
    body: String,
    values: usize,
}

/// A kernel called `name`, in which each lane takes `elements`.
pub(crate) fn kernel(name: &str, plan: &Plan, arguments: &[Argument], elements: u32) -> String {
    let lower = |pass| plan.lower(pass, Features { scale: true, ..Features::default() }).unwrap();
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
    fn value(&mut self, expression: String) -> String {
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
        let kind = if storage == Storage::F64 { "double" } else { "i8" };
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
            for definition in &dataflow.definitions {
                let value = self.define(definition, &values, &index);
                values.push(value);
            }
            let watched = dataflow.watched.map(|id| self.apply(Primitive::NonFinite, [values[id.index()].as_str(); 3]));
            let masks = dataflow.alarm.iter().chain(&dataflow.uniform_alarm).map(|id| values[id.index()].clone());
            alarm = masks.chain(watched).fold(alarm, |alarm, mask| self.value(format!("or i1 {alarm}, {mask}")));
            stores.extend(
                dataflow.stores.iter().map(|&(parameter, id)| (parameter, index.clone(), values[id.index()].clone())),
            );
        }
        for (parameter, index, value) in stores {
            let (address, storage) = self.address(parameter, true, &index);
            let stored = match storage {
                Storage::F64 => format!("double {value}"),
                Storage::Bool => format!("i8 {}", self.value(format!("zext i1 {value} to i8"))),
                other => unreachable!("no kernel takes {other}"),
            };
            self.body += &format!("  store {stored}, {POINTER} {address}\n");
        }
        alarm
    }

    /// A word is a `double`, and a mask an `i1`.
    fn define(&mut self, definition: &Definition, values: &[String], index: &str) -> String {
        match *definition {
            Definition::Word(bits) => format!("{bits:#018x}"),
            Definition::Mask(set) => set.to_string(),
            Definition::Scalar(parameter) => {
                let kind = ArgumentKind::Scalar(parameter as usize);
                format!("%a{}", self.arguments.iter().position(|argument| argument.kind == kind).unwrap())
            }
            Definition::Load(parameter, _) => match self.address(parameter, false, index) {
                (address, Storage::F64) => self.value(format!("load double, {POINTER} {address}")),
                (address, Storage::Bool) => {
                    let byte = self.value(format!("load i8, {POINTER} {address}"));
                    let bits = self.value(format!("zext i8 {byte} to i64"));
                    self.value(format!("bitcast i64 {bits} to double"))
                }
                (_, other) => unreachable!("no kernel takes {other}"),
            },
            Definition::Apply(primitive, operands) => {
                self.apply(primitive, operands.map(|id| values[id.index()].as_str()))
            }
            Definition::Call(..) => unreachable!("calls were not asked for"),
        }
    }

    fn apply(&mut self, primitive: Primitive, [a, b, c]: [&str; 3]) -> String {
        use Primitive::*;
        let unary = |name: &str| format!("call double @llvm.{name}.f64(double {a})");
        let fma = |a: &str, c: &str| format!("call double @llvm.fma.f64(double {a}, double {b}, double {c})");
        let select = |mask: &str, set: &str, clear: &str| format!("select i1 {mask}, double {set}, double {clear}");
        let expression = match primitive {
            Add => format!("fadd double {a}, {b}"),
            Subtract => format!("fsub double {a}, {b}"),
            Multiply => format!("fmul double {a}, {b}"),
            Divide => format!("fdiv double {a}, {b}"),
            Sqrt => unary("sqrt"),
            MultiplyAdd => fma(a, c),
            MultiplySubtract => fma(a, &self.value(format!("fneg double {c}"))),
            NegatedMultiplyAdd => fma(&self.value(format!("fneg double {a}")), c),
            Lesser => select(&self.value(format!("fcmp olt double {a}, {b}")), a, b),
            Greater => select(&self.value(format!("fcmp ogt double {a}, {b}")), a, b),
            Round(Rounding::Nearest) => unary("roundeven"),
            Round(Rounding::Down) => unary("floor"),
            Round(Rounding::Up) => unary("ceil"),
            Round(Rounding::TowardZero) => unary("trunc"),
            Scale => {
                let power = self.value(format!("fptosi double {b} to i32"));
                format!(
                    "call double @llvm.ldexp.f64.i32(double {a}, i32 {})",
                    self.value(format!("freeze i32 {power}"))
                )
            }
            Compare(Predicate { relation, negated }) => {
                let codes = match relation {
                    Relation::Less => ["olt", "uge"],
                    Relation::LessEqual => ["ole", "ugt"],
                    Relation::Equal => ["oeq", "une"],
                };
                format!("fcmp {} double {a}, {b}", codes[usize::from(negated)])
            }
            NonFinite => format!("call i1 @llvm.is.fpclass.f64(double {a}, i32 {NONFINITE_CLASSES})"),
            Both => format!("and i1 {a}, {b}"),
            Either => format!("or i1 {a}, {b}"),
            Not => format!("xor i1 {a}, true"),
            Select => select(a, b, c),
            _ => self.on_bits(primitive, [a, b, c]),
        };
        self.value(expression)
    }

    fn on_bits(&mut self, primitive: Primitive, words: [&str; 3]) -> String {
        let [a, b, c] = words.map(|word| self.value(format!("bitcast double {word} to i64")));
        let mut integer = |operation: &str, a: &str, b: &str| self.value(format!("{operation} i64 {a}, {b}"));
        let bits = match primitive {
            Primitive::And => integer("and", &a, &b),
            Primitive::Or => integer("or", &a, &b),
            Primitive::Xor => integer("xor", &a, &b),
            Primitive::IntegerAdd => integer("add", &a, &b),
            Primitive::IntegerSubtract => integer("sub", &a, &b),
            Primitive::ShiftLeft(count) => integer("shl", &a, &count.to_string()),
            Primitive::ShiftRight(count) => integer("lshr", &a, &count.to_string()),
            Primitive::TestBit => return format!("icmp ne i64 {}, 0", integer("and", &a, &b)),
            Primitive::XorAnd => {
                let flips = integer("and", &b, &c);
                integer("xor", &a, &flips)
            }
            Primitive::Blend => {
                let differences = integer("xor", &b, &c);
                let flips = integer("and", &a, &differences);
                integer("xor", &c, &flips)
            }
            _ => unreachable!("{primitive:?} is not on bits"),
        };
        format!("bitcast i64 {bits} to double")
    }
}

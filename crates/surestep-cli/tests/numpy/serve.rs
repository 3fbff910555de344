//! Runs steps for a Python script. Each request and reply is a line of JSON, and then the bytes of its arrays.

use std::io::{self, BufRead, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};
use surestep::ir::{Complex64, Element, ElementVisitor, Nonfinite, Storage};
use surestep::native::Isa;
use surestep::runtime::{Order, Program, Runtime, Source, State, Step, StepError, Value};

#[derive(Deserialize)]
struct Request {
    job: Job,
    inputs: Vec<Input>,
}

/// A step is compiled again only when this changes.
#[derive(Clone, Deserialize, PartialEq)]
struct Job {
    program: String,
    outputs: Vec<String>,
    nonfinite: String,
    is_interpreted: bool,
}

#[derive(Deserialize)]
struct Input {
    name: String,
    #[serde(flatten)]
    form: Form,
    holder: Holder,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Holder {
    Number,
    RowMajor,
    ColumnMajor,
    Streamed,
}

#[derive(Deserialize, Serialize)]
struct Form {
    dtype: String,
    shape: Vec<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Outputs(Vec<Form>),
    /// For a tainted value.
    Refused(String),
    Error(String),
    Panic(String),
}

impl Form {
    fn storage(&self) -> Storage {
        *Storage::ALL.iter().find(|storage| storage.name() == self.dtype).unwrap()
    }
}

struct Bytes(Vec<u8>);

impl Source for Bytes {
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        bytes.copy_from_slice(&self.0[offset as usize..][..bytes.len()]);
        Ok(())
    }
}

pub(crate) fn serve(mut requests: impl BufRead, mut replies: impl Write) {
    let mut server = Server { runtime: Runtime::new(), last: None };
    let mut line = String::new();
    while requests.read_line(&mut line).unwrap() > 0 {
        let request: Request = serde_json::from_str(&std::mem::take(&mut line)).unwrap();
        let mut contents = Vec::new();
        for Input { form, .. } in &request.inputs {
            let mut bytes = vec![0; form.shape.iter().product::<usize>() * form.storage().width()];
            requests.read_exact(&mut bytes).unwrap();
            contents.push(Bytes(bytes));
        }
        let mut bytes = Vec::new();
        let reply = match catch_unwind(AssertUnwindSafe(|| server.run(&request, &contents, &mut bytes))) {
            Ok(Ok(forms)) => Reply::Outputs(forms),
            Ok(Err(error @ StepError::Refused(_))) => Reply::Refused(error.to_string()),
            Ok(Err(error)) => Reply::Error(error.to_string()),
            Err(payload) => {
                (server.last, bytes) = (None, Vec::new());
                let text = payload.downcast_ref::<String>().map(String::as_str);
                Reply::Panic(text.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default().into())
            }
        };
        writeln!(replies, "{}", serde_json::to_string(&reply).unwrap()).unwrap();
        replies.write_all(&bytes).and_then(|()| replies.flush()).unwrap();
    }
}

struct Server {
    runtime: Runtime,
    last: Option<(Job, Step)>,
}

impl Server {
    /// Appends the elements of the outputs to `bytes`.
    fn run(&mut self, request: &Request, contents: &[Bytes], bytes: &mut Vec<u8>) -> Result<Vec<Form>, StepError> {
        let (mut inputs, mut outputs) = (State::new(), State::new());
        for (input, contents) in request.inputs.iter().zip(contents) {
            inputs.set(&input.name, self.value(input, contents)?);
        }
        let job = &request.job;
        let step = match self.last.take() {
            Some((last, step)) if last == *job => step,
            _ => self.compile(job, &inputs)?,
        };
        self.last.insert((job.clone(), step)).1.run_into(&inputs, &mut outputs)?;
        let mut forms = Vec::new();
        for value in job.outputs.iter().map(|name| outputs.get(name).unwrap()) {
            bytes.extend(value.storage().visit(ElementBytes(value)));
            forms.push(Form { dtype: value.storage().name().into(), shape: value.shape().into() });
        }
        Ok(forms)
    }

    fn compile(&self, job: &Job, inputs: &State<'_>) -> Result<Step, StepError> {
        let nonfinite = match job.nonfinite.as_str() {
            "refuse" => Nonfinite::Refuse,
            "outputs" => Nonfinite::Outputs,
            _ => Nonfinite::Allow,
        };
        let isa = if job.is_interpreted { Isa::Interpreter } else { Isa::best() };
        let program = Program::parse_with_inputs(&job.program, inputs.iter().map(|(name, _)| name))?;
        let outputs: Vec<_> = job.outputs.iter().map(String::as_str).collect();
        self.runtime.clone().with_isa(isa).with_rules(nonfinite).compile(&program, inputs, &outputs)
    }

    fn value<'a>(&self, Input { name, form, holder }: &Input, contents: &'a Bytes) -> Result<Value<'a>, StepError> {
        let load = |order| self.runtime.load(name, contents, form.storage(), &form.shape, order).map(Value::from);
        match holder {
            Holder::RowMajor => load(Order::RowMajor),
            Holder::ColumnMajor => load(Order::ColumnMajor),
            Holder::Streamed => Value::streamed(contents, form.storage(), &form.shape, Order::RowMajor),
            Holder::Number => Ok(match form.storage() {
                Storage::Bool => Value::Boolean(contents.0[0] != 0),
                Storage::I64 => Value::Integer(bytemuck::pod_read_unaligned::<i64>(&contents.0)),
                Storage::F64 => Value::Number(bytemuck::pod_read_unaligned(&contents.0)),
                _ => Value::Complex(bytemuck::pod_read_unaligned::<Complex64>(&contents.0)),
            }),
        }
    }
}

struct ElementBytes<'v, 'a>(&'v Value<'a>);

impl<'v> ElementVisitor for ElementBytes<'v, '_> {
    type Output = &'v [u8];

    fn visit<T: Element>(self) -> &'v [u8] {
        bytemuck::cast_slice(self.0.elements::<T>().unwrap())
    }
}

//! Types by name, and casts.

use super::{Arguments, Entry};
use crate::Storage::{self, *};
use crate::trace::operand::Operand;
use crate::trace::{Object, Result, Tracer};

macro_rules! cast {
    ($name:literal, $storage:expr) => {
        Entry::new($name, &["x"], 1, |tracer, arguments| tracer.cast(&arguments[0], $storage))
    };
}

pub(super) const ENTRIES: &[Entry] = &[
    Entry::new("astype", &["x", "dtype", "*", "copy"], 2, astype).method(),
    Entry::new("result_type", &[], 1, result_type).variadic().exact(),
    Entry::new("dtype", &["dtype"], 1, |tracer, arguments| Ok(named_type(tracer, &arguments[0])?.into())).exact(),
    Entry::new("finfo", &["dtype"], 1, |tracer, arguments| limits(tracer, arguments, Storage::is_float)).exact(),
    Entry::new("iinfo", &["int_type"], 1, |tracer, arguments| limits(tracer, arguments, Storage::is_integer)),
    cast!("float64", F64).exact(),
    cast!("float32", F32),
    cast!("float16", F16),
    cast!("bfloat16", Bf16),
    cast!("double", F64).exact(),
    cast!("single", F32),
    cast!("half", F16),
    cast!("bool_", Bool),
    cast!("int8", I8),
    cast!("int16", I16),
    cast!("int32", I32),
    cast!("int64", I64),
    cast!("intp", I64),
    cast!("int_", I64),
    cast!("uint8", U8),
    cast!("uint16", U16),
    cast!("uint32", U32),
    cast!("uint64", U64),
    cast!("complex64", Complex64),
    cast!("complex128", Complex128),
];

/// The type that NumPy knows by this name, such as `float32`, `int`, `bool_` or `f8`.
pub fn dtype_named(name: &str) -> Option<Storage> {
    Some(match name {
        "float" | "double" | "f8" => F64,
        "single" | "f4" => F32,
        "half" | "f2" => F16,
        "bool_" | "?" => Bool,
        "int" | "int_" | "intp" | "i8" => I64,
        "intc" | "i4" => I32,
        "i2" => I16,
        "i1" => I8,
        "uintp" | "u8" => U64,
        "u4" => U32,
        "u2" => U16,
        "u1" => U8,
        "complex" | "cdouble" | "c16" => Complex128,
        "csingle" | "c8" => Complex64,
        _ => return Storage::ALL.iter().copied().find(|storage| storage.name() == name),
    })
}

impl Tracer {
    /// `np.float32(x)` and its kin, which give an array of that type as it is.
    pub(super) fn cast(&self, object: &Object, storage: Storage) -> Result<Object> {
        match object {
            Object::Array(array) if !array.is_weak() && self.storage_of(array) == storage => Ok(object.clone()),
            _ => self.cast_copy(object, storage),
        }
    }

    fn cast_copy(&self, object: &Object, storage: Storage) -> Result<Object> {
        self.elementwise(std::slice::from_ref(object), |it| Ok(self.object(self.tensor_from(&it[0], Some(storage))?)))
    }
}

fn named_type(tracer: &Tracer, object: &Object) -> Result<Storage> {
    Ok(tracer.dtype(Some(object))?.unwrap_or(F64))
}

fn astype(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let storage = named_type(tracer, &arguments[1])?;
    if arguments.get("copy").is_some() && !tracer.flag(arguments.get("copy"))? {
        return tracer.cast(&arguments[0], storage);
    }
    tracer.cast_copy(&arguments[0], storage)
}

fn result_type(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let operand = |object: &Object| match object {
        Object::Dtype(_) | Object::Str(_) => {
            tracer.tensor_from(&false.into(), Some(named_type(tracer, object)?)).map(Operand::Strong)
        }
        _ => tracer.operand(object),
    };
    Ok(tracer.common_type(&arguments.rest.iter().map(operand).collect::<Result<Vec<_>>>()?).into())
}

fn limits(tracer: &Tracer, arguments: &Arguments<'_>, suits: fn(Storage) -> bool) -> Result<Object> {
    let storage = named_type(tracer, &arguments[0])?.part();
    if suits(storage) { Ok(Object::Limits(storage)) } else { Err(tracer.expected("a type of its own kind")) }
}

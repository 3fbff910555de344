//! `einsum`, and its subscripts.

use super::contraction::{Extents, Name, Named, Names, contract, product_type};
use crate::MAX_RANK;
use crate::trace::alias::Step;
use crate::trace::library::Arguments;
use crate::trace::promotion::promote;
use crate::trace::{Fault, Object, Result, Tracer};

/// NumPy takes no more.
const MOST_OPERANDS: usize = 63;
/// A letter's name is its code. The axes that `...` stands for come after those, and end just before this.
const END_OF_ELLIPSIS: Name = 128 + MAX_RANK;

/// The subscripts of one operand, or of the output.
struct Subscripts {
    letters: Names,
    /// How many letters come before `...`, if that is there.
    ellipsis: Option<usize>,
}

impl Subscripts {
    fn parse(tracer: &Tracer, text: &str) -> Result<Self> {
        let (before, after) = text.split_once("...").map_or((text, None), |(before, after)| (before, Some(after)));
        let letters_of = |text: &str| text.bytes().filter(|&byte| byte != b' ').collect::<Vec<_>>();
        let mut letters = letters_of(before);
        let ellipsis = after.map(|_| letters.len());
        letters.extend(letters_of(after.unwrap_or("")));
        if !letters.iter().all(u8::is_ascii_alphabetic) || letters.len() > MAX_RANK {
            return Err(tracer.expected("subscripts that have a letter for each axis, and `...` at most once"));
        }
        Ok(Self { letters: letters.into_iter().map(Name::from).collect(), ellipsis })
    }

    /// With this many axes in the place of `...`. `None` if there are some and it has no such place.
    fn names(&self, unlettered: usize) -> Option<Names> {
        let (before, after) = self.letters.split_at(self.ellipsis.or((unlettered == 0).then_some(0))?);
        let between = END_OF_ELLIPSIS - unlettered..END_OF_ELLIPSIS;
        Some(before.iter().copied().chain(between).chain(after.iter().copied()).collect())
    }
}

pub(super) fn einsum(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let [Object::Str(text), objects @ ..] = arguments.rest else {
        return Err(tracer.unsupported("without a string of subscripts as its first argument"));
    };
    let (inputs, output) = text.split_once("->").map_or((&**text, None), |(inputs, output)| (inputs, Some(output)));
    if inputs.split(',').count() != objects.len() || objects.len() > MOST_OPERANDS {
        return Err(tracer.expected("subscripts for each of its operands, of which it takes at most 63"));
    }
    let (mut operands, mut unlettered) = (vec![], 0);
    for (text, object) in inputs.split(',').zip(objects) {
        let (subscripts, tensor) = (Subscripts::parse(tracer, text)?, tracer.tensor(object)?);
        let own = tensor.rank().checked_sub(subscripts.letters.len());
        let names = own.and_then(|own| subscripts.names(own));
        let names = names.ok_or_else(|| tracer.expected("as many subscripts as each operand has axes, or `...`"))?;
        unlettered = unlettered.max(own.unwrap_or(0));
        operands.push(Named { tensor, names });
    }
    let output = output_names(tracer, output, &operands, unlettered)?;

    // NumPy gives a view where it has nothing to compute, whatever the `dtype`.
    if let ([operand], [object], None) = (&operands[..], objects, arguments.get("out"))
        && !output.is_empty()
        && operand.names.iter().all(|name| output.contains(name))
    {
        let step = Step::Map(operand.map_from(&output), Extents::of(tracer, &operands)?.shape(&output));
        return Ok(Object::Array(tracer.alias(&tracer.as_array(object)?, step)?));
    }
    let from = product_type(&operands);
    let to = tracer.dtype(arguments.get("dtype"))?.unwrap_or(from);
    if promote(from, to) != to {
        return Err(tracer.error(Fault::Cast { from, to }));
    }
    Ok(tracer.object(contract(tracer, &operands, &output, to)?))
}

/// Without subscripts of its own, the output has `...` and then the letters that come only once, in order.
fn output_names(tracer: &Tracer, text: Option<&str>, operands: &[Named<'_>], unlettered: usize) -> Result<Names> {
    let uses = |letter: Name| operands.iter().flat_map(|operand| &operand.names).filter(|&&own| own == letter).count();
    let subscripts = match text {
        Some(text) => Subscripts::parse(tracer, text)?,
        None => Subscripts { letters: (0..128).filter(|&letter| uses(letter) == 1).collect(), ellipsis: Some(0) },
    };
    let letters = &subscripts.letters;
    if (0..letters.len()).any(|at| uses(letters[at]) == 0 || letters[..at].contains(&letters[at])) {
        return Err(tracer.expected("an output whose subscripts are different, and are each on some operand"));
    }
    subscripts.names(unlettered).ok_or_else(|| tracer.expected("`...` in the output, since it stands for some axes"))
}

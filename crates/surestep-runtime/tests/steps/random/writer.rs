//! Writes random program text. A statement stays if the program still elaborates, which also tells each name's shape.

use fastrand::Rng;
use surestep_ir::typed::{Kind, TypedProgram};
use surestep_ir::{Storage, count};

use super::case::elaborate;
use super::inputs::Input;
use super::patterns::{EXPRESSIONS, ROUNDS, STORES};

/// The oracle works out no more elements than this for one program.
const MOST_WORK: usize = 1_500_000;

/// An input or an assigned name.
#[derive(Clone)]
pub(super) struct Name {
    pub(super) name: String,
    pub(super) storage: Storage,
    shape: Vec<usize>,
}

pub(super) struct Writer<'a> {
    rng: &'a mut Rng,
    inputs: &'a [Input],
    pub(super) lines: Vec<String>,
    /// The one last assigned or changed comes last.
    pub(super) names: Vec<Name>,
}

/// What the blanks of one statement have in common.
struct Subject {
    x: Name,
    like: String,
    axis: usize,
    /// Of its slices.
    len: usize,
}

/// Shows the text, if elaborating it panics.
struct PrintOnPanic(String);

impl Drop for PrintOnPanic {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("while elaborating:\n{}", self.0);
        }
    }
}

fn work(program: &TypedProgram) -> usize {
    let own = |value: &surestep_ir::typed::Value| match &value.kind {
        Kind::Loop(repeated, _) => repeated.count.saturating_mul(work(&repeated.body)),
        Kind::Product([left, _]) => count(&program[*left].shape).saturating_mul(value.shape[value.shape.len() - 1]),
        _ => value.shape.iter().map(|&extent| extent.max(1)).fold(1, usize::saturating_mul),
    };
    program.values().iter().map(own).fold(0, usize::saturating_add)
}

impl<'a> Writer<'a> {
    pub(super) fn new(rng: &'a mut Rng, inputs: &'a [Input]) -> Self {
        let name =
            |input: &Input| Name { name: input.name.clone(), storage: input.storage(), shape: input.shape.clone() };
        Self { rng, inputs, lines: vec![], names: inputs.iter().map(name).collect() }
    }

    /// Tries to add one statement.
    pub(super) fn grow(&mut self) {
        match self.rng.u8(..20) {
            0..4 => self.add_store(STORES),
            4..6 => self.add_loop(),
            _ => {
                let groups = EXPRESSIONS.iter().flat_map(|&(weight, group)| std::iter::repeat_n(group, weight));
                let group = self.pick(&groups.collect::<Vec<_>>());
                self.add_expression(group)
            }
        };
    }

    /// Tells whether the statement was kept, as do the next two.
    pub(super) fn add_expression(&mut self, patterns: &[&str]) -> bool {
        let (subject, name, pattern) = (self.subject(), format!("v{}", self.lines.len()), self.pick(patterns));
        let line = format!("{name} = {}", self.fill(pattern, &subject));
        self.add(vec![line], &name)
    }

    pub(super) fn add_store(&mut self, patterns: &[&str]) -> bool {
        let (subject, pattern) = (self.subject(), self.pick(patterns));
        let line = self.fill(pattern, &subject);
        self.add(vec![line], &subject.x.name)
    }

    fn add_loop(&mut self) -> bool {
        let patterns = if self.rng.u8(..3) == 0 { STORES } else { ROUNDS };
        self.add_loop_of(patterns)
    }

    pub(super) fn add_loop_of(&mut self, patterns: &[&str]) -> bool {
        let subject = self.subject();
        let range = self.pick(&["0", "1", "2", "3", "4", "5", "n", "7", "1, 9, 2", "20", "40", "41", "150"]);
        let (mut lines, mut indent) = (vec![format!("for k in range({range}):")], "    ");
        for _ in 0..self.pick(&[1, 1, 2, 3]) {
            if indent.len() == 4 && self.rng.u8(..12) == 0 {
                lines.push(format!("    for _ in range({}):", self.pick(&[2, 3, 5, 34])));
                indent = "        ";
            }
            let pattern = self.pick(patterns);
            lines.push(format!("{indent}{}", self.fill(pattern, &subject)));
        }
        self.add(lines, &subject.x.name)
    }

    fn add(&mut self, lines: Vec<String>, changed: &str) -> bool {
        let all = [&self.lines[..], &lines].concat();
        let guard = PrintOnPanic(all.join("\n"));
        let Some((program, elaborated)) = elaborate(&all, self.inputs, None) else { return false };
        drop(guard);
        if work(&elaborated.program) > MOST_WORK {
            return false;
        }
        for outcome in &elaborated.outputs {
            let name = program.name(outcome.slot).to_owned();
            let new = Name { name, storage: outcome.storage, shape: outcome.shape.to_vec() };
            match self.names.iter_mut().find(|old| old.name == new.name) {
                Some(old) => *old = new,
                None if new.name == changed => self.names.push(new),
                None => {}
            }
        }
        self.names.sort_by_key(|name| name.name == changed);
        self.lines = all;
        true
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn word(&mut self, words: &str) -> String {
        self.pick(&words.split(' ').collect::<Vec<_>>()).to_owned()
    }

    /// Any name but those that the patterns use for indices and counts.
    fn any_name(&mut self, suits: impl Fn(&Name) -> bool) -> Name {
        let names = self.names.iter().filter(|name| !["i", "j", "n"].contains(&&*name.name) && suits(name));
        (*self.rng.choice(&names.collect::<Vec<_>>()).unwrap()).clone()
    }

    fn subject(&mut self) -> Subject {
        let x = if self.rng.u8(..4) == 0 { self.any_name(|_| true) } else { self.names[self.names.len() - 1].clone() };
        let axis = self.rng.usize(..x.shape.len().max(1));
        let extent = x.shape.get(axis).copied().unwrap_or(1);
        let len =
            self.pick(&[extent.saturating_sub(1), extent.saturating_sub(2), extent / 2, extent / 3, extent / 9, 1]);
        Subject { like: self.any_name(|name| name.shape == x.shape).name, x, axis, len: len.min(extent) }
    }

    /// Puts something in each `{blank}`.
    fn fill(&mut self, pattern: &str, subject: &Subject) -> String {
        let mut pieces = pattern.split(['{', '}']);
        let mut text = pieces.next().unwrap().to_owned();
        while let Some(blank) = pieces.next() {
            text += &(self.blank(blank, subject) + pieces.next().unwrap());
        }
        text
    }

    fn blank(&mut self, blank: &str, Subject { x, like, axis, len }: &Subject) -> String {
        let (rank, extent) = (x.shape.len(), x.shape.get(*axis).copied().unwrap_or(1));
        let mut order: Vec<_> = (0..rank).collect();
        self.rng.shuffle(&mut order);
        let tuple = |items: &[usize]| format!("({})", items.iter().map(|item| format!("{item},")).collect::<String>());
        match blank {
            "x" => x.name.clone(),
            "like" => like.clone(),
            "y" => self.any_name(|name| surestep_ir::broadcast(&name.shape, &x.shape).is_some()).name,
            "axis" => (*axis as isize - if self.rng.u8(..4) == 0 { rank as isize } else { 0 }).to_string(),
            "axes" => tuple(&order[..rank.min(self.pick(&[1, 1, 1, 2, 5]))]),
            "order" => tuple(&order),
            "shape" => tuple(&self.factors(x.shape.iter().product())),
            "pre" => ":, ".repeat(*axis),
            "extent" => extent.to_string(),
            "at" => self.rng.isize(-(extent as isize)..extent.max(1) as isize).to_string(),
            "shift" => self.pick(&[1, -1, 2, -3, extent as isize / 2]).to_string(),
            "slice" | "other_slice" => self.slice(extent, *len),
            "subscript" => self.subscript(&x.shape),
            "indices" => self.pick(&["i % N", "i % N", "i % N - N", "[0, -1, 0]", "arange(N)[::-1]", "(7*arange(N)) % N", "i"]).replace('N', &extent.to_string()),
            "dtype" => self.pick(Storage::ALL).name().to_owned(),
            "literal" => self.word("0 1 2 3 0.0 1.0 -0.3 2.5"),
            "small" => self.word("1 2 3"),
            "truth" => self.word("True False"),
            "op" => self.word("+ + - - * * /"),
            "integer_op" => self.word("// % << >> & | ^"),
            "logic" => self.word("& | ^ + *"),
            "compare" => self.word("< <= > >= == !="),
            "mode" => self.word("'edge' 'wrap' 'reflect' 'symmetric'"),
            "unary" => self.word("abs square sign floor rint exp tanh sin log1p isnan isinf signbit conj deg2rad logical_not"),
            "binary" => self.word("minimum maximum fmin fmax hypot copysign logaddexp heaviside logical_and logical_or"),
            "reduction" => self.word("sum sum prod mean min max any all"),
            "statistic" => self.word(
                "var std argmin argmax count_nonzero linalg.norm nansum nanprod nanmean nanmin nanmax nanvar nanstd nanargmax",
            ),
            _ => panic!("there is no blank `{blank}`"),
        }
    }

    /// A slice of `len` positions, with any step that fits.
    fn slice(&mut self, extent: usize, len: usize) -> String {
        if len == 0 {
            return "1:1".to_owned();
        }
        let step = Some(self.pick(&[1, 1, 1, 2, 3, 17])).filter(|step| (len - 1) * step < extent).unwrap_or(1);
        let room = extent - (len - 1) * step - 1;
        let first = self.pick(&[0, room, room / 2]);
        let last = first + (len - 1) * step;
        match (self.rng.u8(..4), first) {
            (0, 0) => format!("{last}::-{step}"),
            (0, _) => format!("{last}:{}:-{step}", first - 1),
            _ if step == 1 => format!("{first}:{}", last + 1),
            _ => format!("{first}:{}:{step}", last + 1),
        }
    }

    fn subscript(&mut self, shape: &[usize]) -> String {
        let mut entries = vec![];
        for &extent in shape {
            entries.push(match self.rng.u8(..8) {
                0 if extent > 0 => self.rng.usize(..extent).to_string(),
                1 | 2 => ":".to_owned(),
                3 | 4 => "1:-1".to_owned(),
                _ => {
                    let len = self.rng.usize(..=extent);
                    self.slice(extent, len)
                }
            });
        }
        entries.push(self.word("... ... ... None"));
        entries.join(", ")
    }

    /// Up to three extents whose product is `len`.
    fn factors(&mut self, mut len: usize) -> Vec<usize> {
        let mut factors = vec![];
        for _ in 0..self.rng.u8(..3) {
            let divisors: Vec<_> = (1..=len.clamp(1, 600)).filter(|&divisor| len.is_multiple_of(divisor)).collect();
            factors.push(self.pick(&divisors));
            len /= factors[factors.len() - 1];
        }
        factors.push(len);
        self.rng.shuffle(&mut factors);
        factors
    }
}

//! Proves, from a finished schedule alone, that a streamed output may go to the memory that an input is read from.
//!
//! A tile sends its window off after it has computed. So `x = 2*x` is safe: each tile has read all that it replaces, and
//! no other tile reads that. `x = x[::-1]` is not, and neither is `x = 2*x; y = sum(old_x)` if the sum runs later.

use std::ops::Range;

use surestep_pointwise::nest::Nest;

use crate::{BufferId, Call, Home, Kernel, Pass, Scalar, Schedule, Stage, Transfer, Walk};

/// An input that lies in the memory of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overlap {
    /// The input's position.
    pub input: usize,
    /// The output's position.
    pub output: usize,
    /// How many bytes into the output the input's slice starts.
    pub offset: usize,
}

impl Schedule {
    /// Whether no byte of the input is read after the output has replaced it, in whatever order tiles run. It may say no
    /// where that would be safe, and always does for an output that is not streamed.
    pub fn allows(&self, overlap: Overlap) -> bool {
        let proof = Proof { schedule: self, overlap };
        let mut from_first_write = self.passes.iter().skip_while(|pass| !proof.sends_in(pass));
        let Some(Pass::Kernel(kernel)) = from_first_write.next() else { return false };
        proof.tiles_keep_to_themselves(kernel) && !from_first_write.any(|pass| proof.reads_in(pass))
    }
}

struct Proof<'a> {
    schedule: &'a Schedule,
    overlap: Overlap,
}

impl Proof<'_> {
    fn is_input(&self, buffer: BufferId) -> bool {
        self.schedule.buffers[buffer.index()].home == Home::Input(self.overlap.input)
    }

    fn sent_by<'s>(&self, stage: &'s Stage) -> Option<&'s Transfer> {
        let Stage::Write(transfer) = stage else { return None };
        let home = self.schedule.buffers[transfer.streamed.buffer.index()].home;
        (home == Home::Output(self.overlap.output)).then_some(transfer)
    }

    fn sends_in(&self, pass: &Pass) -> bool {
        match pass {
            Pass::Kernel(kernel) => kernel.forms.iter().flatten().any(|stage| self.sent_by(stage).is_some()),
            Pass::Loop(repeated) => repeated.passes.iter().any(|pass| self.sends_in(pass)),
            Pass::Foreign(_) => false,
        }
    }

    fn reads_in(&self, pass: &Pass) -> bool {
        match pass {
            Pass::Kernel(kernel) => kernel.forms.iter().flatten().any(|stage| self.is_read_by(stage)),
            Pass::Loop(repeated) => repeated.passes.iter().any(|pass| self.reads_in(pass)),
            Pass::Foreign(call) => call.operands.iter().filter_map(|own| own.buffer).any(|own| self.is_input(own)),
        }
    }

    fn is_read_by(&self, stage: &Stage) -> bool {
        let is_on_input = |walk: &Walk| self.is_input(walk.buffer);
        match stage {
            Stage::Compute(compute) => {
                let mut streams = compute.calls.iter().flat_map(|call| &call.streams);
                self.has_scalar_among(&compute.scalars) || streams.any(|(walk, _)| is_on_input(walk))
            }
            Stage::Product(product) => product.matrices.iter().any(|(walk, _)| is_on_input(walk)),
            Stage::Lookup(lookup) => [&lookup.indices, &lookup.elements, &lookup.table].into_iter().any(is_on_input),
            Stage::Read(transfer) | Stage::Write(transfer) => is_on_input(&transfer.streamed),
        }
    }

    fn has_scalar_among(&self, scalars: &[Scalar]) -> bool {
        scalars.iter().any(|scalar| matches!(*scalar, Scalar::Stored { buffer, .. } if self.is_input(buffer)))
    }

    /// Each tile sends one run of bytes, which no other sends. It reads the input only there, and only before that.
    fn tiles_keep_to_themselves(&self, kernel: &Kernel) -> bool {
        let (mut sent_bytes, mut output_bytes) = (0, 0);
        for (form, stages) in kernel.forms.iter().enumerate() {
            let mut sends = stages.iter().enumerate().filter_map(|(at, stage)| Some((at, self.sent_by(stage)?)));
            let (Some((position, sent)), None) = (sends.next(), sends.next()) else { return false };
            let (before, after) = stages.split_at(position);
            if surestep_ir::count(&sent.runs) != 1
                || after.iter().any(|stage| self.is_read_by(stage))
                || !before.iter().all(|stage| self.reads_only(sent, stage, kernel, form))
            {
                return false;
            }
            sent_bytes += sent.run_bytes * kernel.tiles_of_form(form).map(|tiles| tiles.len()).product::<usize>();
            output_bytes = self.schedule.buffers[sent.streamed.buffer.index()].bytes;
        }
        // All of an output is sent, so this leaves no byte to be sent twice.
        let kernels = self.schedule.passes.iter().filter(|pass| self.sends_in(pass));
        sent_bytes == output_bytes && kernels.count() == 1
    }

    /// Whether all that a stage reads of the input is in the run that its tile sends.
    fn reads_only(&self, sent: &Transfer, stage: &Stage, kernel: &Kernel, form: usize) -> bool {
        let Stage::Compute(compute) = stage else { return !self.is_read_by(stage) };
        for call in &compute.calls {
            let nest = &self.schedule.nests[call.nest.index()];
            for (walk, bytes) in loads_of(nest, call).filter(|(walk, _)| self.is_input(walk.buffer)) {
                // How far the walk is ahead of the run, at its least and its most over the tiles of this form.
                let lead = walk.start + self.overlap.offset as isize - sent.streamed.start;
                let (mut least, mut most) = (lead, lead);
                for (axis, tiles) in kernel.tiles_of_form(form).enumerate() {
                    let gain = walk.tile_strides[axis] - sent.streamed.tile_strides[axis];
                    let [first, last] = [tiles.start, tiles.end - 1].map(|tile| tile as isize * gain);
                    (least, most) = (least + first.min(last), most + first.max(last));
                }
                if least + bytes.start < 0 || most + bytes.end > sent.run_bytes as isize {
                    return false;
                }
            }
        }
        !self.has_scalar_among(&compute.scalars)
    }
}

/// For each load of a call, its walk, and the bytes that it reads in one tile, counted from the walk's place.
fn loads_of<'a>(nest: &'a Nest, call: &'a Call) -> impl Iterator<Item = (&'a Walk, Range<isize>)> {
    nest.loads.iter().map(|access| {
        let (walk, [row_stride, column_stride]) = &call.streams[access.stream.index()];
        let width = nest.streams[access.stream.index()].storage.width() as isize;
        let mut bytes = isize::from(access.offset) * width..(isize::from(access.offset) + 1) * width;
        let outer = call.outer.iter().copied().zip(walk.outer_strides.iter().copied());
        for (extent, stride) in outer.chain([(call.rows, *row_stride), (call.columns, *column_stride)]) {
            let reach = (extent as isize - 1) * stride;
            bytes = bytes.start + reach.min(0)..bytes.end + reach.max(0);
        }
        (walk, bytes)
    })
}

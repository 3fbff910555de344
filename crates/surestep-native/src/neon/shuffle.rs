//! Instruction selection for NEON, for moving lanes and for changing their width.

use surestep_pointwise::primitive::Width::*;
use surestep_pointwise::primitive::{Primitive, Sign, Width};

use super::Neon;
use super::form::Form;
use crate::codegen::{Body, Picks, Target, Vectors, Virtual};

/// Takes the even lanes of two vectors, or the odd ones.
pub(super) fn unzip(width: Width, first: usize) -> Form {
    let (name, bits) = [("uzp1", 0x4e00_1800), ("uzp2", 0x4e00_5800)][first];
    Form::integer(name, bits, width)
}

pub(super) fn shuffle(body: &mut Body<Neon>, sources: [Virtual; 2], picks: &Picks) -> Option<Virtual> {
    let width = picks.width;
    let form = if let Some(half) = picks.zipped_half() {
        let (name, bits) = [("zip1", 0x4e00_3800), ("zip2", 0x4e00_7800)][half];
        Form::integer(name, bits, width)
    } else if let Some(first) = (0..2).find(|&first| picks.follow(|lane| 2 * lane + first)) {
        unzip(width, first)
    } else if let Some(lanes) = picks.slide() {
        let bytes = (lanes * width.bytes()) as u8;
        Form::bitwise("ext", 0x6e00_0000 | u32::from(bytes) << 11).with_immediate(bytes)
    } else if picks.picked().all(|(lane, from)| from % picks.lanes == lane) {
        let from_first = body.table(width, |lane| if picks.get(lane) == Some(lane) { u64::MAX } else { 0 });
        return Some(body.apply(Primitive::Blend, width, &[from_first, sources[0], sources[1]]));
    } else {
        return None;
    };
    Some(form.on(body, &sources))
}

pub(super) fn merge_bytes(
    body: &mut Body<Neon>,
    so_far: Option<Virtual>,
    source: Virtual,
    indices: Virtual,
) -> Virtual {
    match so_far {
        Some(so_far) => Form::look_up("tbx", 0x4e00_1000).onto(body, &[source, indices, so_far]),
        None => Form::look_up("tbl", 0x4e00_0000).on(body, &[source, indices]),
    }
}

pub(super) fn widen(
    body: &mut Body<Neon>,
    primitive: Primitive,
    from: Width,
    source: Virtual,
    first_lane: usize,
) -> Virtual {
    let to = primitive.result_width(from);
    let (ratio, is_unsigned) = (to.bytes() / from.bytes(), matches!(primitive, Primitive::Widen(Sign::Unsigned, _)));
    if ratio == 2 {
        let (form, high_name) = match primitive {
            Primitive::WidenFloat => (Form::float("fcvtl", 0x0e21_7800, to), "fcvtl2"),
            _ if is_unsigned => (Form::shift_left("ushll", 0x2f00_a400, from, 0), "ushll2"),
            _ => (Form::shift_left("sshll", 0x0f00_a400, from, 0), "sshll2"),
        };
        return form.lengthened(from, (first_lane > 0).then_some(high_name)).on(body, &[source]);
    }
    if is_unsigned {
        let indices = body.table(Bits8, |byte| match (byte / to.bytes(), byte % to.bytes()) {
            (lane, byte) if byte < from.bytes() => ((first_lane + lane) * from.bytes() + byte) as u64,
            _ => u64::MAX,
        });
        return merge_bytes(body, None, source, indices);
    }
    let repeated = body.gather(from, Neon::BYTES / from.bytes(), |lane| (source, first_lane + lane / ratio));
    if primitive.gives_mask() {
        return repeated;
    }
    body.apply(Primitive::ShiftRightSigned(to.bits() - from.bits()), to, &[repeated])
}

pub(super) fn narrow(body: &mut Body<Neon>, primitive: Primitive, from: Width, sources: &[Virtual]) -> Virtual {
    let to = primitive.result_width(from);
    if primitive == Primitive::NarrowFloat {
        let form = Form::float("fcvtn", 0x0e21_6800, from);
        let low = form.shortened(to, None).on(body, &sources[..1]);
        return sources.get(1).map_or(low, |&high| form.shortened(to, Some("fcvtn2")).onto(body, &[high, low]));
    }
    // Taking every other lane at the narrowest width halves wider ones too.
    let mut vectors = Vectors::from(sources);
    for _ in to as usize..from as usize {
        vectors = vectors.chunks(2).map(|pair| unzip(to, 0).on(body, &[pair[0], pair[pair.len() - 1]])).collect();
    }
    vectors[0]
}

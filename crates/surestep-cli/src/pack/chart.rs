//! A packing as SVG. Coordinates are fractional, so that the smallest buffers appear when it is enlarged.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::ops::Range;

use html_escape::encode_text;
use indicatif::BinaryBytes;
use surestep::liveness::{Buffer, Packing};

use super::table::Table;

const WIDTH: f64 = 1200.0;
const HEIGHT: f64 = 760.0;
const ACROSS: Range<f64> = 100.0..WIDTH - 40.0;
const UP: Range<f64> = HEIGHT - 56.0..76.0;
/// The room that a label needs: its height, and the width of each character.
const LABEL: (f64, f64) = (12.0, 6.5);
const FILLS: [&str; 7] = ["#8ab8e0", "#f5b97f", "#94d0a4", "#c6aede", "#f2dc84", "#86d0d2", "#eba9bd"];
const STYLE: &str = "text{font:13px sans-serif;fill:#303030}.id{font-size:10px;text-anchor:middle;pointer-events:none}\
                     .pinned{fill:#a0a0a0}g:hover rect{fill:#d63a2f}";

/// Maps whole numbers to pixels.
struct Axis {
    values: Range<u64>,
    pixels: Range<f64>,
}

impl Axis {
    fn pixel(&self, value: u64) -> f64 {
        let share = (value - self.values.start) as f64 / (self.values.end - self.values.start).max(1) as f64;
        self.pixels.start + share * (self.pixels.end - self.pixels.start)
    }

    /// Multiples of the first of the `steps` that makes at most `most` intervals.
    fn ticks(&self, mut steps: impl Iterator<Item = u64>, most: u64) -> impl Iterator<Item = u64> {
        let Range { start, end } = self.values;
        let step = steps.find(|&step| (end - start).div_ceil(step) <= most).unwrap_or(u64::MAX);
        (start.div_ceil(step)..=end / step).map(move |multiple| multiple * step)
    }
}

struct Chart {
    svg: String,
    time: Axis,
    address: Axis,
}

pub(super) fn draw(
    table: &Table,
    packing: &Packing,
    capacity: Option<u64>,
    heading: &str,
) -> Result<String, fmt::Error> {
    let buffers = &table.buffers;
    let first = buffers.iter().map(|buffer| buffer.live.start).min().unwrap_or(0);
    let last = buffers.iter().map(|buffer| buffer.live.end).max().unwrap_or(0);
    // A capacity far above the peak would squash the buffers.
    let capacity = capacity.filter(|capacity| capacity / 2 <= packing.peak());
    let mut chart = Chart {
        svg: String::new(),
        time: Axis { values: first..last, pixels: ACROSS },
        address: Axis { values: 0..capacity.unwrap_or(packing.peak()), pixels: UP },
    };
    chart.frame(heading)?;
    for (index, (buffer, &offset)) in buffers.iter().zip(packing.offsets()).enumerate() {
        chart.buffer(table.id(index), buffer, offset, FILLS[index % FILLS.len()])?;
    }
    let mut legend = vec![("live bytes", r##"stroke="#1b3a6b" stroke-width="1.5""##, chart.load(buffers))];
    let level = |bytes: u64| format!("M{} {:.2}H{}", ACROSS.start, chart.address.pixel(bytes), ACROSS.end);
    legend.push(("peak", r##"stroke="#d63a2f""##, level(packing.peak())));
    legend.extend(capacity.map(|bytes| ("capacity", r##"stroke="#303030" stroke-dasharray="8 5""##, level(bytes))));
    for (position, (name, stroke, path)) in (0..).zip(legend) {
        let x = ACROSS.start + 130.0 * f64::from(position);
        writeln!(
            chart.svg,
            r#"<path d="{path}M{x} 56h28" fill="none" {stroke}/><text x="{}" y="60">{name}</text>"#,
            x + 34.0
        )?;
    }
    if buffers.iter().any(|buffer| buffer.pinned.is_some()) {
        writeln!(chart.svg, r#"<text x="{}" y="60" text-anchor="end">pinned buffers are grey</text>"#, ACROSS.end)?;
    }
    Ok(chart.svg + "</svg>\n")
}

impl Chart {
    fn frame(&mut self, heading: &str) -> fmt::Result {
        let Self { svg, time, address } = self;
        let (left, right, bottom) = (ACROSS.start, ACROSS.end, UP.start);
        writeln!(
            svg,
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}"><style>{STYLE}</style>"#
        )?;
        writeln!(svg, r#"<path d="M0 0H{WIDTH}V{HEIGHT}H0z" fill="white"/>"#)?;
        writeln!(svg, r#"<text x="{left}" y="32" style="font-size:20px">{heading}</text>"#)?;
        for bytes in address.ticks((0..64).map(|power| 1 << power), 10) {
            let (y, label) = (address.pixel(bytes), BinaryBytes(bytes).to_string().replace(".00", ""));
            writeln!(svg, r##"<path d="M{} {y:.2}H{right}" stroke="#e0e0e0"/>"##, left - 5.0)?;
            writeln!(svg, r#"<text x="{}" y="{:.2}" text-anchor="end">{label}</text>"#, left - 9.0, y + 4.0)?;
        }
        let round = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
        for tick in time.ticks(round, if time.values.end < 1 << 32 { 12 } else { 5 }) {
            let x = time.pixel(tick);
            writeln!(svg, r##"<path d="M{x:.2} {bottom}v5" stroke="#303030"/>"##)?;
            writeln!(svg, r#"<text x="{x:.2}" y="{}" text-anchor="middle">{tick}</text>"#, bottom + 20.0)?;
        }
        writeln!(svg, r#"<text x="{}" y="{}" text-anchor="middle">time</text>"#, left.midpoint(right), bottom + 42.0)?;
        writeln!(svg, r#"<text transform="translate(20 {}) rotate(-90)">offset</text>"#, bottom.midpoint(UP.end))
    }

    fn buffer(&mut self, id: &str, buffer: &Buffer, offset: u64, fill: &str) -> fmt::Result {
        let Self { svg, time, address } = self;
        // XML cannot hold control characters, even as references.
        let id = id.replace(
            |character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}'),
            "\u{fffd}",
        );
        let (Buffer { size, live: Range { start, end }, .. }, text) = (buffer, encode_text(&id));
        let class = if buffer.pinned.is_some() { r#" class="pinned""# } else { "" };
        write!(
            svg,
            r##"<g fill="{fill}"{class}><title>{text}: {size} bytes at {offset}, live [{start}, {end})</title>"##
        )?;
        for (times, bytes) in buffer.footprint() {
            let (x, y) = (time.pixel(times.start), address.pixel(offset + bytes.end));
            let (width, height) = (time.pixel(times.end) - x, address.pixel(offset + bytes.start) - y);
            write!(svg, r#"<rect x="{x:.3}" y="{y:.3}" width="{width:.3}" height="{height:.3}""#)?;
            // An outline would blot out a sliver.
            svg.push_str(if width.min(height) > 2.0 { r##" stroke="#404040" stroke-width=".4"/>"## } else { "/>" });
            if height >= LABEL.0 && width >= LABEL.1 * id.len() as f64 {
                write!(
                    svg,
                    r#"<text class="id" x="{:.1}" y="{:.1}">{text}</text>"#,
                    x + width / 2.0,
                    y + height / 2.0 + 3.5
                )?;
            }
        }
        writeln!(svg, "</g>")
    }

    /// The path of the sum of live bytes over time.
    fn load(&self, buffers: &[Buffer]) -> String {
        let mut changes = BTreeMap::<u64, i64>::new();
        for (times, bytes) in buffers.iter().flat_map(Buffer::footprint) {
            *changes.entry(times.start).or_default() += (bytes.end - bytes.start) as i64;
            *changes.entry(times.end).or_default() -= (bytes.end - bytes.start) as i64;
        }
        let mut load = 0_u64;
        let steps = changes.into_iter().map(|(time, change)| {
            load = load.wrapping_add_signed(change);
            format!("H{:.2}V{:.2}", self.time.pixel(time), self.address.pixel(load))
        });
        format!("M{} {}{}", ACROSS.start, UP.start, String::from_iter(steps))
    }
}

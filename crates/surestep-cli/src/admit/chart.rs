//! Each capacity domain's load over time against its limit, as SVG.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use surestep::resource::{AdmissionError, Domain, Fact, Name, Schedule, Step, Unit};

use super::report::printable;
use super::staircase::Horizon;

const WIDTH: u32 = 1000;
const HEADING_HEIGHT: u32 = 44;
const PANEL_HEIGHT: u32 = 260;
const MOST_PANELS: usize = 256;
const LONGEST_NAME: usize = 90;

const LOAD: RGBColor = RGBColor(0x3b, 0x7d, 0xbf);
const OVER: RGBColor = RGBColor(0xd6, 0x3a, 0x2f);
const INK: RGBColor = RGBColor(0x30, 0x30, 0x30);
const GRID: RGBColor = RGBColor(0xe6, 0xe6, 0xe6);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub(super) fn draw(schedule: &Schedule, refusal: Option<&AdmissionError>) -> Result<String> {
    let loads: HashMap<_, _> = schedule.loads().into_iter().collect();
    let panel = |domain| match domain {
        &Domain::Capacity { id, ref name, unit, ref fact } => {
            let steps = loads.get(&id).map_or(&[][..], Vec::as_slice);
            let peak = steps.iter().copied().max_by_key(|step| (step.load, Reverse(step.at)));
            Some(Panel { name, unit, fact, steps, peak })
        }
        Domain::Relation { .. } => None,
    };
    let mut panels: Vec<_> = schedule.graph.domains.iter().filter_map(panel).collect();
    let mut heading = refusal.map_or("Admitted".to_owned(), |error| format!("Not admitted: {}", stage(error)));
    if panels.len() > MOST_PANELS {
        heading += &format!(" (the {MOST_PANELS} fullest of {} domains)", panels.len());
        panels.sort_by(|a, b| b.fullness().total_cmp(&a.fullness()));
        panels.truncate(MOST_PANELS);
    } else if panels.is_empty() {
        heading += " (there is no capacity domain)";
    }

    let mut svg = String::new();
    {
        let height = HEADING_HEIGHT + PANEL_HEIGHT * panels.len() as u32;
        let root = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
        root.fill(&WHITE)?;
        root.draw_text(&heading, &font(24, if refusal.is_some() { &OVER } else { &INK }), (16, 12))?;
        let horizon = Horizon::of(panels.iter().map(|panel| panel.steps));
        for (row, panel) in (0..).zip(&panels) {
            panel
                .draw(&root.clone().shrink((0, HEADING_HEIGHT + row * PANEL_HEIGHT), (WIDTH, PANEL_HEIGHT)), horizon)?;
        }
        root.present()?;
    }
    Ok(svg)
}

/// The start of the message, such as "invalid lease".
fn stage(error: &AdmissionError) -> String {
    error.to_string().chars().take_while(|&character| character != ':').collect()
}

fn font(size: u32, colour: &RGBColor) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(colour)
}

struct Panel<'a> {
    name: &'a Name,
    unit: Unit,
    fact: &'a Fact,
    steps: &'a [Step],
    /// The first step to the highest load.
    peak: Option<Step>,
}

impl Panel<'_> {
    fn peak_load(&self) -> u128 {
        self.peak.map_or(0, |peak| peak.load)
    }

    fn fullness(&self) -> f64 {
        // Any load is too much for a limit that is absent or zero.
        self.peak.map_or(0.0, |peak| peak.load as f64 / self.fact.limit().unwrap_or(0) as f64)
    }

    fn first_over(&self) -> Option<&Step> {
        let limit = self.fact.limit()?;
        self.steps.iter().find(|step| step.load > limit.into())
    }

    fn summary(&self) -> String {
        let amount = |amount: u128| Scale::for_amount(amount as f64, self.unit).show(amount as f64);
        let peak =
            self.peak.map_or("no leases".to_owned(), |Step { at, load }| format!("peak {} at time {at}", amount(load)));
        let Some(limit) = self.fact.limit().map(u128::from) else { return format!("{peak}, limit absent") };
        let margin = match self.first_over() {
            Some(over) => format!("over by up to {}, first at time {}", amount(self.peak_load() - limit), over.at),
            None => format!("headroom {}", amount(limit - self.peak_load())),
        };
        format!("{peak}, limit {}, {margin}", amount(limit))
    }

    fn draw(&self, area: &Area, horizon: Horizon) -> Result<()> {
        let mut name = printable(self.name);
        if let Some((end, _)) = name.char_indices().nth(LONGEST_NAME) {
            name.replace_range(end.., "…");
        }
        area.draw_text(&name, &font(20, &INK), (16, 6))?;
        area.draw_text(&self.summary(), &font(16, if self.first_over().is_some() { &OVER } else { &INK }), (16, 28))?;

        let top = self.peak_load().max(self.fact.limit().unwrap_or(0).into()).max(1) as f64;
        let scale = Scale::for_amount(top, self.unit);
        let (left, right) = (horizon.position(horizon.first), horizon.position(horizon.last));
        let mut chart = ChartBuilder::on(area)
            .margin_top(50)
            .margin_bottom(10)
            .margin_right(48)
            .x_label_area_size(44)
            .y_label_area_size(96)
            .build_cartesian_2d(left..right, 0.0..1.08 * top / scale.size)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(font(14, &INK))
            .y_labels(6)
            .y_label_formatter(&|&load| if is_whole(load) { scale.show(load * scale.size) } else { String::new() })
            .x_label_formatter(&time_label)
            .x_desc(if horizon.origin == 0 { "time".to_owned() } else { format!("time after {}", horizon.origin) })
            .draw()?;

        let outline = horizon.outline(self.steps, WIDTH);
        let clamped =
            |low: f64, high: f64| outline.iter().map(move |&(x, load)| (x, (load / scale.size).clamp(low, high)));
        let limit = self.fact.limit().map_or(f64::INFINITY, |limit| limit as f64 / scale.size);
        chart.draw_series([Polygon::new(Vec::from_iter(clamped(0.0, limit)), LOAD.mix(0.3))])?;
        if let Some(over) = self.first_over() {
            chart.draw_series([Polygon::new(Vec::from_iter(clamped(limit, f64::INFINITY)), OVER.mix(0.7))])?;
            // The excess may be too brief or too slight to fill a pixel.
            chart.draw_series([Circle::new((horizon.position(over.at), limit), 6, OVER.stroke_width(2))])?;
        }
        // A load that runs off the edge does not fall there.
        let runs_off = self.steps.last().is_some_and(|step| step.at > horizon.last);
        let stroke = clamped(0.0, f64::INFINITY).take(outline.len() - usize::from(runs_off));
        chart.draw_series(LineSeries::new(stroke, LOAD))?;
        if limit.is_finite() {
            chart.draw_series(DashedLineSeries::new([(left, limit), (right, limit)], 10, 6, INK.stroke_width(2)))?;
            chart.draw_series([EmptyElement::at((right, limit)) + Text::new("limit", (6, -6), font(14, &INK))])?;
        }
        Ok(())
    }
}

/// Only ticks at whole numbers are labelled, since there is no half a byte and no time between two times.
fn is_whole(tick: f64) -> bool {
    (tick - tick.round()).abs() < 1e-3
}

fn time_label(&time: &f64) -> String {
    match time {
        1e9.. => format!("{:e}", time as f32),
        _ if is_whole(time) => format!("{time:.0}"),
        _ => String::new(),
    }
}

/// A multiple of a unit: binary for memory and decimal for bandwidth, as data sheets have them.
struct Scale {
    size: f64,
    symbol: &'static str,
}

impl Scale {
    fn for_amount(amount: f64, unit: Unit) -> Self {
        let (base, symbols) = match unit {
            Unit::MemoryBytes => (1024_f64, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]),
            Unit::BandwidthBytesPerSecond => (1000.0, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s", "PB/s", "EB/s"]),
        };
        // Small multiples stay in the unit below, where they are exact.
        let power = (1..symbols.len()).take_while(|&power| amount >= 4.0 * base.powi(power as i32)).count();
        Self { size: base.powi(power as i32), symbol: symbols[power] }
    }

    fn show(&self, amount: f64) -> String {
        format!("{} {}", (amount / self.size * 100.0).round() / 100.0, self.symbol)
    }
}

//! A verdict, for people and as JSON.

use std::io::{self, Write};

use serde::Serialize;
use surestep::resource::{AdmissionError, Domain, Excess, Name, Schedule, Unit, Usage};
use tabwriter::TabWriter;

type Verdict = Result<Vec<Usage>, AdmissionError>;

#[derive(Serialize)]
#[serde(untagged)]
enum Json<'a> {
    Admitted {
        admitted: bool,
        domains: Vec<DomainUse<'a>>,
    },
    Refused {
        admitted: bool,
        #[serde(flatten)]
        error: &'a AdmissionError,
        message: String,
    },
}

#[derive(Serialize)]
struct DomainUse<'a> {
    #[serde(flatten)]
    usage: &'a Usage,
    name: &'a Name,
    unit: Unit,
    limit: Option<u64>,
}

fn domain_uses<'a>(schedule: &'a Schedule, usage: &'a [Usage]) -> impl Iterator<Item = DomainUse<'a>> {
    let pools = schedule.graph.domains.iter().filter_map(|domain| match domain {
        Domain::Capacity { name, unit, fact, .. } => Some((name, *unit, fact.limit())),
        Domain::Relation { .. } => None,
    });
    pools.zip(usage).map(|((name, unit, limit), usage)| DomainUse { usage, name, unit, limit })
}

pub(super) fn json(out: &mut dyn Write, schedule: &Schedule, verdict: &Verdict) -> io::Result<()> {
    let report = match verdict {
        Ok(usage) => Json::Admitted { admitted: true, domains: domain_uses(schedule, usage).collect() },
        Err(error) => Json::Refused { admitted: false, error, message: error.to_string() },
    };
    serde_json::to_writer(&mut *out, &report)?;
    writeln!(out)
}

/// The reason for a refusal is left to the message on standard error.
pub(super) fn text(out: &mut dyn Write, schedule: &Schedule, verdict: &Verdict) -> io::Result<()> {
    let Schedule { graph, placements, leases } = schedule;
    let counts = [
        (graph.endpoints.len(), "endpoint"),
        (graph.domains.len(), "domain"),
        (graph.links.len(), "link"),
        (placements.len(), "placement"),
        (leases.len(), "lease"),
    ];
    let counts = counts.map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }));
    writeln!(out, "{}: {}", if verdict.is_ok() { "admitted" } else { "not admitted" }, counts.join(", "))?;
    let mut table = TabWriter::new(out);
    match verdict {
        Ok(usage) if !usage.is_empty() => write_usage(&mut table, domain_uses(schedule, usage))?,
        Err(AdmissionError::CapacityExceeded(excess)) => write_excess(&mut table, excess)?,
        _ => {}
    }
    table.flush()
}

fn write_usage<'a>(table: &mut impl Write, domains: impl Iterator<Item = DomainUse<'a>>) -> io::Result<()> {
    let or_dash = |figure: Option<u64>| figure.map_or("-".to_owned(), |figure| figure.to_string());
    writeln!(table, "\ndomain\tid\tunit\tleases\tpeak\tat time\tlimit\theadroom\tfull")?;
    for DomainUse { usage: &Usage { domain, leases, peak, peak_at, headroom }, name, unit, limit } in domains {
        // Rounded down, so that 100% means no headroom.
        let percent = limit.and_then(|limit| (100 * u128::from(peak)).checked_div(limit.into()));
        let full = percent.map_or("-".to_owned(), |percent| format!("{percent}%"));
        let limit = limit.map_or("absent".to_owned(), |limit| limit.to_string());
        let (name, peak_at, headroom) = (printable(name), or_dash(peak_at), or_dash(headroom));
        writeln!(table, "{name}\t{domain}\t{unit}\t{leases}\t{peak}\t{peak_at}\t{limit}\t{headroom}\t{full}")?;
    }
    Ok(())
}

fn write_excess(table: &mut impl Write, Excess { overload, peak, live, largest }: &Excess) -> io::Result<()> {
    let (name, unit, at) = (printable(&overload.name), overload.unit, overload.at);
    writeln!(table, "\n{name} has {} {unit}, and would need {peak} to fit every lease.", overload.limit)?;
    writeln!(
        table,
        "It is first over at time {at}, with a load of {}. The largest of {live} live then:",
        overload.load
    )?;
    writeln!(table, "\nlease\tendpoint\t{unit}\tbegin\tuntil")?;
    for lease in largest {
        let identity = printable(&lease.identity);
        writeln!(table, "{identity}\t{}\t{}\t{}\t{}", lease.endpoint, lease.amount, lease.begin, lease.until)?;
    }
    Ok(())
}

/// `text` with escapes for the characters that would upset a table, a terminal or XML.
pub(super) fn printable(text: &str) -> String {
    text.chars().fold(String::new(), |mut shown, character| {
        if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
        shown
    })
}

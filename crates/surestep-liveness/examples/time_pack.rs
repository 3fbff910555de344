//! Times the packing of a file with the columns `id,lower,upper,size`, for `benches/peers.py`.
//!
//! Usage: `time_pack FILE RUNS [SECONDS [CAPACITY]]`. Prints a line for each run: the seconds taken, the lower bound, and then the offsets.

use std::error::Error;
use std::time::{Duration, Instant};

use surestep_liveness::{Buffer, Limit, Search, pack};

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let mut reader = csv::Reader::from_path(args.next().ok_or("usage: time_pack FILE RUNS [SECONDS [CAPACITY]]")?)?;
    let rows: Vec<(String, u64, u64, u64)> = reader.deserialize().collect::<Result<_, _>>()?;
    let buffers: Vec<_> = rows.into_iter().map(|(_, lower, upper, size)| Buffer::new(lower..upper, size)).collect();
    let mut numbers = args.map(|text| text.parse::<u64>());
    let runs = numbers.next().transpose()?.unwrap_or(1);
    let (seconds, capacity) = (numbers.next().transpose()?, numbers.next().transpose()?);
    let search = seconds.map(|seconds| Search::new(Limit::Time(Duration::from_secs(seconds))));

    for _ in 0..runs {
        let started = Instant::now();
        let packing = match search {
            None => pack(&buffers)?,
            Some(search) => capacity.into_iter().fold(search, Search::capacity).run(&buffers)?,
        };
        let taken = started.elapsed().as_secs_f64();
        let offsets: Vec<_> = packing.offsets().iter().map(u64::to_string).collect();
        println!("{taken} {} {}", packing.lower_bound(), offsets.join(" "));
    }
    Ok(())
}

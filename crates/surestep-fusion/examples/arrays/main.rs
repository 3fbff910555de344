//! A small lazy array library on surestep-fusion, with its own operations, fuser and kernels.

mod library;

use library::Device;

fn main() {
    let device = Device::default();
    for (rows, columns, gain) in [(2, 2, 0.5), (3, 4, 2.0)] {
        let logits = device.array(&[rows, columns], |index| index as f64);
        let bias = device.array(&[1, columns], |index| -(index as f64));

        let weights = ((logits + bias) * gain).exp();
        let log_partition = weights.sum(1).log().transpose();

        println!("{:.3?}", log_partition.values());
        for run in device.take_runs() {
            println!("{run}");
        }
        println!();
    }
    println!("{}", device.statistics());
}

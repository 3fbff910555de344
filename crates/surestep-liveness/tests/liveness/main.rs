//! Liveness, leases and packings against plain models that share no logic with the crate.

mod checker;
mod generate;
mod leases;
mod packing;
mod search;
mod trace;
mod trace_model;

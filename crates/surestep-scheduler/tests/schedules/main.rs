//! Schedules, checked against worked cases, a replay checker and an exhaustive search.

mod allocation;
mod deadlock;
mod growth;
mod interface;
mod notation;
mod properties;
mod replay;
mod rules;
mod scenarios;

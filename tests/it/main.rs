//! Tests of the command, in one binary.

mod check;
mod daemon;
mod diff;
mod dont_care;
mod durable;
mod examples;
mod faults;
mod files;
mod findings;
mod injection;
mod learn;
mod manual;
mod migration;
mod probe;
mod running;
mod show;
mod support;

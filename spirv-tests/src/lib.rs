//! End-to-end tests of the driver, which they reach only as its users do: through the system's ICD loader.
//!
//! A [`case::Case`] is a kernel with its inputs, launches and expected outputs. A [`producer::Producer`] turns it
//! into what the driver is given, and a [`worker::Worker`] runs it in a process of its own, in one
//! [`configuration::Configuration`].

pub mod case;
pub mod configuration;
pub mod generator;
pub mod host;
pub mod number;
pub mod producer;
pub mod worker;

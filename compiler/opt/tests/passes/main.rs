//! Tests of the optimizer: snapshots of text cases, random programs against an interpreter, and huge inputs.

mod expressions;
mod generator;
mod interpreter;
mod random;
mod scale;
mod snapshots;

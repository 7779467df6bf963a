//! Tests of the built binary, with real git, a real store and real sockets.

mod check;
mod ci;
mod gate;
pub mod operator;
mod plans;
mod resilience;
pub mod support;

pub mod agents;
mod evidence;
mod install;
mod items;
mod model;

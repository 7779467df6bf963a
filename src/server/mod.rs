//! The server. Each room is a type with its own private locks, and uses only the rooms that come before it here:
//! `store`, `notices`, `runs`, `evidence`, `gate`, `plans`, `operator`, `http`. So locks are always taken in one order.

mod background;
pub mod evidence;
pub mod gate;
mod housekeeping;
pub mod http;
mod metrics;
pub mod notices;
pub mod operator;
pub mod plans;
pub mod process;
mod rooms;
pub mod runs;
pub mod settings;
pub mod store;

pub use self::rooms::Server;

//! The ceremony's rules: what a document must bring before checks and judge are worth running.

mod report;
mod vouch;

pub use report::Report;
pub use vouch::{Claimant, Vouchers};

//! Reads a plan from its file.

use std::path::Path;

use donegate_rules::error::{Error, Result};
use donegate_rules::plan::Plan;
use donegate_rules::plan::parse::parse;

use crate::system::files;

const LARGEST_PLAN: u64 = 4 << 20;

pub fn read_plan(path: &Path) -> Result<Plan> {
    let missing = || Error::bad_input(format!("there is no plan at {}", path.display())).hint("check the path");
    let text = files::read_text(path, LARGEST_PLAN)?.ok_or_else(missing)?;
    parse(&text).map_err(|error| Error { cause: format!("{}: {}", path.display(), error.cause), ..error })
}

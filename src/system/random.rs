//! Names that nobody can guess.

use donegate_rules::error::{Context, Result};

/// `bytes` random bytes, in hexadecimal.
pub fn hex(bytes: usize) -> Result<String> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).context("the system gives no random numbers")?;
    Ok(base16ct::lower::encode_string(&random))
}

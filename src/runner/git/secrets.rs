//! New files that the runner never commits.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use donegate_rules::secret::{SECRET_IS_WITHIN, is_secret_file};

pub fn is_secret(file: &Path) -> bool {
    is_secret_file(file, || {
        let mut start = Vec::new();
        if file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            _ = File::open(file).and_then(|file| file.take(SECRET_IS_WITHIN as u64).read_to_end(&mut start));
        }
        start
    })
}

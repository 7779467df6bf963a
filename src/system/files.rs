//! Reading the files that users write, and replacing ours in one step.

use std::fs::{self, File, Permissions};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;

use donegate_rules::error::{Context, Error, Result};

/// Decodes text as editors save it: UTF-8, or what a byte-order mark announces.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The text of a file of at most `limit` bytes, or `None` where there is no such file.
pub fn read_text(path: &Path, limit: u64) -> Result<Option<String>> {
    // Opening one would wait for a writer.
    if path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo()) {
        return Err(Error::bad_input(format!("{} is a pipe", path.display())).hint("save its text to a file"));
    }
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 <= limit => Ok(Some(decode(&bytes))),
        Ok(_) => Err(Error::bad_input(format!("{} is over the limit of {} KiB", path.display(), limit / 1024))
            .hint("check that it is the right file, or shorten it")),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) && !path.is_symlink() => {
            Ok(None)
        }
        Err(error) => Err(Error::bad_input(format!("cannot read {}: {error}", path.display()))
            .hint("check that it is a file that you may read")),
    }
}

/// Readers see the old content or the new, never a part, whenever the process dies.
pub fn write_atomically(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(content)?;
        draft.as_file().set_permissions(Permissions::from_mode(mode))?;
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        Ok(())
    };
    write().context(format_args!("cannot write {}", path.display()))
}

//! Temporary folders that the next run removes if this one is killed.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

/// A folder with such a name has been abandoned, unless it is locked or kept. A mark inside it
/// would be missing if a run were killed while it made or removed the folder.
const PREFIX: &str = "planc-scratch-";
const KEPT: &str = ".planc-kept";

pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    /// In the system's temporary folder, which a run sweeps once.
    pub fn new() -> io::Result<Scratch> {
        Scratch::create(&std::env::temp_dir())
    }

    /// Sweeps `parent` first, as the run's own sweep may not reach it.
    pub fn new_in(parent: &Path) -> io::Result<Scratch> {
        sweep(parent);
        Scratch::create(parent)
    }

    fn create(parent: &Path) -> io::Result<Scratch> {
        loop {
            let folder = tempfile::Builder::new()
                .prefix(PREFIX)
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(parent)?;
            // Where nothing can be locked, nothing is swept.
            let lock = File::open(folder.path()).inspect(|lock| drop(lock.lock()));
            // Another run may have swept it before it was locked.
            if folder.path().exists() {
                return Ok(Scratch { folder, _lock: lock? });
            }
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Leaves it to the user.
    pub fn keep(&mut self) {
        self.folder.disable_cleanup(true);
        fs::write(self.path().join(KEPT), "").ok();
    }
}

pub fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_ours
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
            && !entry.path().join(KEPT).exists()
        {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}

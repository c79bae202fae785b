//! A temporary directory that does not outlive an interrupt.
//!
//! A signal that ends a process runs no destructor. So a thread waits for the signals that users
//! and build tools send, removes the directory, and lets the signal take its course.

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, fs, thread};

pub struct Scratch {
    pub path: PathBuf,
    /// `None` before the directory is made, and after it is removed.
    made: Arc<Mutex<Option<PathBuf>>>,
}

impl Scratch {
    /// `last_resort` is for a system that has no temporary directory.
    pub fn new(last_resort: &Path) -> Result<Self> {
        let made = Arc::new(Mutex::new(None));
        let (mut signals, shared) = (Signals::new(fatal_signals())?, Arc::clone(&made));
        thread::spawn(move || {
            if let Some(signal) = signals.forever().next() {
                let _held = remove(&shared);
                emulate_default_handler(signal).expect("the signal is a known one");
            }
        });

        let mut slot = lock(&made);
        let places = [&env::temp_dir(), Path::new("/tmp"), Path::new("/dev/shm"), last_resort];
        let make = |place| tempfile::Builder::new().prefix("relvt-").tempdir_in(place).ok();
        let path = places.into_iter().find_map(make);
        let path = path
            .context("cannot make a temporary directory\n>>> set TMPDIR to a writable one")?
            .keep();
        *slot = Some(path.clone());
        drop(slot);
        Ok(Self { path, made })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        drop(remove(&self.made));
    }
}

fn lock(made: &Mutex<Option<PathBuf>>) -> MutexGuard<'_, Option<PathBuf>> {
    made.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While the guard is held, no directory is made.
fn remove(made: &Mutex<Option<PathBuf>>) -> MutexGuard<'_, Option<PathBuf>> {
    let mut slot = lock(made);
    if let Some(path) = slot.take() {
        // lld may still be running, and makes two files there.
        (0..3).find(|_| fs::remove_dir_all(&path).is_ok());
    }
    slot
}

/// One that the process was told to ignore, as by `nohup`, stays ignored.
fn fatal_signals() -> impl Iterator<Item = i32> {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|it| it.strip_prefix("SigIgn:"));
    let ignored = mask.and_then(|it| u64::from_str_radix(it.trim(), 16).ok()).unwrap_or(0);
    [SIGHUP, SIGINT, SIGTERM].into_iter().filter(move |signal| ignored >> (signal - 1) & 1 == 0)
}

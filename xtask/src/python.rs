//! The Python package, as it was last built.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const MODULE: &str = if cfg!(windows) { "_native.pyd" } else { "_native.abi3.so" };

/// Copies the native module that lies beside this program into the package, and returns the folder for `PYTHONPATH`.
pub fn place_module() -> io::Result<PathBuf> {
    let built = env::current_exe()?.with_file_name(format!("{DLL_PREFIX}shrink_py{DLL_SUFFIX}"));
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("crates").join("shrink-py/python");
    let package = folder.join("shrink");
    // A process may have the old module loaded, so it is replaced and not overwritten.
    let copy = tempfile::NamedTempFile::new_in(&package)?;
    fs::copy(built, &copy)?;
    copy.persist(package.join(MODULE))?;
    Ok(folder)
}

//! Recognises the ignored files and folders that a build can make again. A confined command may change these.
//!
//! The manual has the same lists, in `docs/guide/sandbox.md`.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const FOLDERS: &str = "target build dist obj _build .build CMakeFiles .deps .libs zig-out .zig-cache dist-newstyle \
                       .stack-work .gradle .dart_tool .next .nuxt .svelte-kit .turbo .parcel-cache .nyc_output coverage \
                       htmlcov __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox";
const EXTENSIONS: [&str; 15] =
    ["o", "d", "a", "so", "lo", "la", "gch", "gcda", "gcno", "pyc", "class", "beam", "hi", "elc", "tsbuildinfo"];
const FILES: [&str; 5] = [".coverage", ".eslintcache", "coverage.out", "coverage.xml", "lcov.info"];
/// The rest of `node_modules` is not build output. It needs the network, and pnpm links it to a store in the home folder.
const NODE_CACHES: [&str; 4] = [".cache", ".tmp", ".vite", ".vite-temp"];

pub fn is_folder(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match &*name {
        // People also keep their own scripts in `bin`, and the results of experiments in `out`.
        "bin" => !path.read_dir().into_iter().flatten().flatten().any(|entry| is_script(&entry.path())),
        "out" => path.with_file_name("package.json").exists(),
        _ => {
            FOLDERS.split_whitespace().any(|folder| folder == name)
                || name.starts_with("cmake-build-")
                || name.ends_with(".egg-info")
        }
    }
}

pub fn has_name_of_output(file: &Path) -> bool {
    file.extension().is_some_and(|extension| EXTENSIONS.iter().any(|listed| extension == *listed))
        || FILES.iter().any(|name| file.ends_with(name))
}

/// Whether a compiler has made the file, although its name does not say so.
pub fn is_file(file: &Path) -> bool {
    is_compiled_program(file) || is_compiled_typescript(file)
}

fn is_compiled_program(file: &Path) -> bool {
    let is_executable = file.symlink_metadata().is_ok_and(|found| found.permissions().mode() & 0o100 != 0);
    is_executable && starts_with(file, b"\x7fELF")
}

fn is_compiled_typescript(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_end_matches(".map");
    let stem = name.strip_suffix(".js").or_else(|| name.strip_suffix(".d.ts"));
    stem.is_some_and(|stem| ["ts", "tsx"].iter().any(|it| file.with_file_name(format!("{stem}.{it}")).exists()))
}

fn is_script(file: &Path) -> bool {
    starts_with(file, b"#!") || file.extension().is_some_and(|it| ["sh", "py", "rb", "pl"].iter().any(|own| it == *own))
}

fn starts_with<const LENGTH: usize>(file: &Path, bytes: &[u8; LENGTH]) -> bool {
    let mut start = [0; LENGTH];
    file.symlink_metadata().is_ok_and(|found| found.is_file())
        && File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *bytes
}

/// Returns the cache folders in a `node_modules` folder. A command cannot create them, so they are created here.
pub fn node_caches(modules: &Path) -> Vec<PathBuf> {
    let uses_vite = ["vite", "vitest"].iter().any(|package| modules.join(package).exists());
    let caches = NODE_CACHES.iter().filter(|name| uses_vite || !name.starts_with(".vite"));
    let caches = caches.map(|name| modules.join(name));
    caches.inspect(|cache| drop(fs::create_dir(cache))).collect()
}

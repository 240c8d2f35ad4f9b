//! Gives a worktree a repository of its own, with the history, the branches and the index of the user's.
//!
//! The new repository gets no hooks, remotes or stashes, and only those settings that cannot run a program.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::copy::copy_file;
use super::import;
use super::process::{at, fields, git_in, run, run_with_input, text};
use crate::git::Repository;

const COPIED_SETTINGS: &str = "^(core\\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile|\
                               sparsecheckout|sparsecheckoutcone)|user\\.(name|email)|extensions\\.objectformat)$";
/// The copied index has the inodes and the creation times of the user's files, so git must not compare those.
const OWN_SETTINGS: &str = "[core]\nrepositoryformatversion = 1\ncheckStat = minimal\ntrustctime = false\n\
                            [gc]\nauto = 0\n[maintenance]\nauto = false\n";
/// How much history a worktree gets if it cannot share the user's objects.
const COPIED_COMMITS: &str = "--max-count=100";

/// Makes `target/.git`, and returns the commit at `HEAD`, if there is one.
pub fn copy(source: &Path, target: &Path) -> io::Result<Option<String>> {
    let unreadable = || io::Error::other(format!("{} is not a git repository", source.display()));
    let repository = Repository::at(source).ok_or_else(unreadable)?;
    let common = repository.common_folder();
    let own = target.join(".git");
    for folder in ["objects/pack", "refs/heads", "info"] {
        fs::create_dir_all(own.join(folder))?;
    }
    fs::write(own.join("config"), settings(source)?)?;
    let head = head_of(source);
    let branch = text(&mut git_in(source, ["symbolic-ref", "--quiet", "HEAD"])).ok();
    let head_line = branch.as_ref().map(|branch| format!("ref: {branch}")).or(head.clone()).ok_or_else(unreadable)?;
    fs::write(own.join("HEAD"), head_line + "\n")?;
    copy_index(&repository.git_folder, &own)?;
    for name in ["info/exclude", "info/attributes", "shallow"] {
        copy_if_present(&common.join(name), &own.join(name))?;
    }
    let list_refs = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"];
    let refs = run(&mut git_in(source, list_refs))?;

    let objects = common.join("objects");
    if !objects.join("info/alternates").exists() && link_objects(&objects, &own.join("objects")).is_ok() {
        fs::write(own.join("packed-refs"), refs)?;
        return Ok(head);
    }
    fs::remove_dir_all(own.join("objects"))?;
    fs::create_dir_all(own.join("objects/pack"))?;
    pack_recent_history(&objects, target, head.as_deref())?;
    if let Some((head, branch)) = head.as_ref().zip(branch) {
        fs::write(own.join("packed-refs"), format!("{head} {branch}\n"))?;
    }
    Ok(head)
}

/// Returns the commit at `HEAD`, if there is one.
pub fn head_of(top: &Path) -> Option<String> {
    text(&mut git_in(top, ["rev-parse", "--verify", "--quiet", "HEAD"])).ok()
}

fn settings(source: &Path) -> io::Result<String> {
    // Git exits with 1 if no setting matches.
    let listed = git_in(source, ["config", "--null", "--get-regexp", COPIED_SETTINGS]).output()?.stdout;
    let mut settings = OWN_SETTINGS.to_owned();
    for entry in fields(&listed).map(String::from_utf8_lossy) {
        let (key, value) = entry.split_once('\n').unwrap_or((&entry, "true"));
        let Some((section, name)) = key.split_once('.') else { continue };
        let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        settings += &format!("[{section}]\n{name} = \"{value}\"\n");
    }
    Ok(settings)
}

fn copy_index(git_folder: &Path, own: &Path) -> io::Result<()> {
    for entry in git_folder.read_dir()? {
        let name = entry?.file_name();
        if name == "index" || name.as_encoded_bytes().starts_with(b"sharedindex.") {
            copy_if_present(&git_folder.join(&name), &own.join(&name))?;
        }
    }
    copy_if_present(&git_folder.join("info/sparse-checkout"), &own.join("info/sparse-checkout"))
}

fn copy_if_present(from: &Path, to: &Path) -> io::Result<()> {
    match at(from, import::metadata(from))?.filter(|found| found.is_file()) {
        Some(found) => at(from, copy_file(from, to, &found)),
        None => Ok(()),
    }
}

/// Makes hard links, which take no space and outlive the user's `git gc`. Fails on another file system, and if a running
/// `git gc` removes a file. The packs come last, since that is where `git gc` moves loose objects.
fn link_objects(from: &Path, to: &Path) -> io::Result<()> {
    let mut folders: Vec<_> = from.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>()?;
    folders.retain(|name| name.len() == 2);
    folders.push("pack".into());
    for folder in folders {
        let entries = match from.join(&folder).read_dir() {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            entries => entries?,
        };
        fs::create_dir_all(to.join(&folder))?;
        for entry in entries {
            let entry = entry?;
            let name = entry.file_name();
            if entry.file_type()?.is_file() && !name.as_encoded_bytes().starts_with(b"tmp_") {
                fs::hard_link(entry.path(), to.join(&folder).join(name))?;
            }
        }
    }
    Ok(())
}

/// Copies the objects of the index and of the latest commits, as a shallow clone would have them.
fn pack_recent_history(objects: &Path, target: &Path, head: Option<&str>) -> io::Result<()> {
    let git = |arguments: &[&str]| {
        let mut command = git_in(target, arguments.iter().copied());
        let quoted = objects.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
        command.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("\"{quoted}\""));
        command
    };
    let history = head.map(|head| text(&mut git(&["rev-list", COPIED_COMMITS, "--parents", head]))).transpose()?;
    let history = history.unwrap_or_default();
    let commits: HashSet<_> = history.lines().filter_map(|line| line.split(' ').next()).collect();
    let wanted: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
    let list = ["rev-list", "--objects", "--no-walk", "--indexed-objects", "--missing=allow-any", "--stdin"];
    let listed = run_with_input(&mut git(&list), wanted.as_bytes())?;
    run_with_input(&mut git(&["pack-objects", "--quiet", "--window=0", ".git/objects/pack/pack"]), &listed)?;

    let shallow_file = target.join(".git/shallow");
    let mut shallow = fs::read_to_string(&shallow_file).unwrap_or_default();
    let lacks_parent = |line: &&str| line.split(' ').any(|commit| !commits.contains(commit));
    shallow
        .extend(history.lines().filter(lacks_parent).filter_map(|line| Some(format!("{}\n", line.split_once(' ')?.0))));
    if shallow.is_empty() { Ok(()) } else { fs::write(shallow_file, shallow) }
}

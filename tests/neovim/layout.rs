//! The folders of `lua/vantage` require each other in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// The folders that every feature may require. Each may require only those before it.
const BASE: [&str; 4] = ["config", "ui", "editor", "daemon"];

/// For each folder, the other folders that it requires. A file directly in `lua/vantage` counts as a folder.
type Graph = BTreeMap<String, BTreeSet<String>>;

#[test]
fn no_folders_require_each_other_in_a_circle() {
    let graph = read_graph();
    assert!(graph["chat"].contains("daemon") && graph["commands"].contains("chat"), "{graph:?}");
    assert_eq!(find_circle(&graph), None);
}

#[test]
fn the_base_requires_no_feature() {
    let graph = read_graph();
    for (index, folder) in BASE.into_iter().enumerate() {
        let forbidden: Vec<_> = graph[folder].iter().filter(|other| !BASE[..index].contains(&other.as_str())).collect();
        assert!(forbidden.is_empty(), "{folder} requires {forbidden:?}");
    }
}

#[test]
fn a_circle_is_found_however_a_module_is_named() {
    for source in [
        r#"local a = require("vantage.a")"#,
        r#"local function later() require("vantage.a.inner").run() end"#,
        r#"require("vantage.a." .. name)"#,
        r#"if package.loaded["vantage.a"] then end"#,
    ] {
        let graph = Graph::from([("a".into(), ["b".into()].into()), ("b".into(), folders_required_by(source))]);
        assert_eq!(find_circle(&graph), Some(vec!["a", "b", "a"]), "{source}");
    }
}

fn read_graph() -> Graph {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../lua/vantage");
    let mut graph = Graph::new();
    for path in files_under(&root) {
        let relative = path.strip_prefix(&root).unwrap();
        let folder = Path::new(relative.iter().next().unwrap()).file_stem().unwrap().to_str().unwrap();
        let source = fs::read_to_string(&path).unwrap();
        let mut required = folders_required_by(&source);
        if relative == Path::new("commands/list.lua") {
            required.extend(source.split(" = { \"").skip(1).map(first_name));
        }
        // Only the command table may compute which folder it requires.
        let is_computed = required.remove("");
        assert!(!is_computed || folder == "commands", "{} hides which folder it requires", path.display());
        required.remove(folder);
        graph.entry(folder.into()).or_default().extend(required);
    }
    graph
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    if path.is_file() {
        return vec![path.into()];
    }
    fs::read_dir(path).unwrap().flat_map(|entry| files_under(&entry.unwrap().path())).collect()
}

/// Returns an empty name for a `require` whose folder is computed.
fn folders_required_by(source: &str) -> BTreeSet<String> {
    let arguments = ["require(", "package.loaded["].into_iter().flat_map(|call| source.split(call).skip(1));
    let folder = |argument: &str| match argument.strip_prefix('"') {
        None => Some(String::new()),
        Some(name) if name.starts_with("vantage\"") => Some("init".into()),
        Some(name) => name.strip_prefix("vantage.").map(first_name),
    };
    arguments.filter_map(folder).collect()
}

fn first_name(module: &str) -> String {
    module.split(['.', '"']).next().unwrap().into()
}

/// Returns a path of requires that ends in a folder which it has already passed.
fn find_circle(graph: &Graph) -> Option<Vec<&str>> {
    fn visit<'a>(graph: &'a Graph, path: Vec<&'a str>) -> Option<Vec<&'a str>> {
        let (last, earlier) = path.split_last()?;
        if earlier.contains(last) {
            return Some(path);
        }
        graph.get(*last)?.iter().find_map(|next| visit(graph, [&path[..], &[next.as_str()]].concat()))
    }
    graph.keys().find_map(|folder| visit(graph, vec![folder.as_str()]))
}

//! The pages, routes, commands and options that the manual names exist, and it leaves none of its own pages out.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::page::{self, Page, checkout};
use crate::support::{Sandbox, assert_lacks};

#[test]
fn links_lead_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in page::all() {
        let (path, prose) = (checkout().join(&page.name), page.prose());
        let links = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            if !target.exists() || !anchor.is_empty() && !anchors(target.to_str().unwrap()).contains(anchor) {
                broken.push(format!("{}: {link}", page.name));
            }
        }
        let mentions = prose.match_indices("docs/").filter_map(|(at, _)| prose[at..].split_inclusive(".md").next());
        let mentions = mentions.filter(|name| !name.contains(char::is_whitespace) && !checkout().join(name).exists());
        broken.extend(mentions.map(|name| format!("{}: {name}", page.name)));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

/// As GitHub makes them.
fn anchors(name: &str) -> BTreeSet<String> {
    let prose = Page::read(name).prose().to_lowercase();
    let headings = prose.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    headings.map(|it| it.replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")).collect()
}

#[test]
fn every_page_is_in_an_index() {
    let (readme, help) = (Page::read("README.md").text, Page::read("doc/vantage.txt").text);
    for Page { name, .. } in page::all().iter().filter(|page| !["README.md", "doc/vantage.txt"].contains(&&*page.name))
    {
        let is_listed = match name.strip_prefix("doc/") {
            Some(file) => help.contains(&format!("|{file}|")),
            None => readme.contains(&format!("]({name})")),
        };
        assert!(is_listed, "no index has {name}");
    }
}

#[test]
fn routes_and_make_targets_exist() {
    let document: Value = serde_json::from_str(&Page::read("openapi/openapi.json").text).unwrap();
    let makefile = Page::read("Makefile").text;
    for page in page::all() {
        for code in page.code() {
            let exists = match code.split([' ', '?']).collect::<Vec<_>>()[..] {
                [method @ ("GET" | "POST" | "PATCH" | "DELETE"), route, ..] => {
                    document["paths"][route][method.to_lowercase()].is_object()
                }
                ["make", target, ..] => makefile.contains(&format!("\n{target}:")),
                _ => true,
            };
            assert!(exists, "{}: there is no `{code}`", page.name);
        }
    }
}

#[tokio::test]
async fn shell_commands_and_their_options_exist_and_all_are_listed() {
    let sandbox = Sandbox::new().await;
    let mut helps = BTreeMap::new();
    let overview = sandbox.vantage(&["--help"]).await.stdout;
    let rows = overview.lines().take_while(|line| *line != "Options:").filter_map(|line| line.strip_prefix("  "));
    for name in rows.filter_map(|row| row.split(' ').next()).filter(|name| !name.is_empty()).map(String::from) {
        let mut help = sandbox.vantage(&["help", &name]).await.stdout;
        for inner in subcommands(&help) {
            help += &sandbox.vantage(&["help", &name, &inner]).await.stdout;
        }
        helps.insert(name, help);
    }
    for page in page::all() {
        for code in page.code() {
            let Some(line) = code.strip_prefix("vantage ") else { continue };
            let mut words = line.split(" #").next().unwrap().split([' ', '[', ']']);
            let name = words.next().unwrap();
            if name.starts_with("--") {
                assert_lacks(sandbox.vantage(&[name, "--help"]).await.stderr, "unexpected argument");
                continue;
            }
            let help = helps.get(name).unwrap_or_else(|| panic!("{}: there is no `vantage {name}`", page.name));
            // One that the help hides, or lacks.
            for option in words.filter(|word| word.starts_with("--") && !help.contains(word)) {
                assert_lacks(sandbox.vantage(&[name, option, "--help"]).await.stderr, "unexpected argument");
            }
        }
    }
    let index = Page::read("docs/reference/commands.md").code();
    for name in helps.keys() {
        assert!(index.contains(&format!("vantage {name}")), "docs/reference/commands.md lacks `vantage {name}`");
    }
}

fn subcommands(help: &str) -> Vec<String> {
    let rows = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    rows.map_while(|row| row.split_whitespace().next()).filter(|name| *name != "help").map(String::from).collect()
}

//! Neovim's help, and the examples in Lua and Vim script.

use std::collections::BTreeSet;
use std::fs;

use serde_json::from_value;

use super::files::assert_accepted;
use super::page::{self, Page, examples};
use crate::neovim::editor::Editor;
use crate::support::Sandbox;

/// An example with one of these installs the plugin, or needs another.
const OUT_OF_REACH: [&str; 3] = ["OWNER/vantage", "require(\"cmp\")", "require(\"blink.cmp\")"];
const OWN_OPTIONS: &str = "vim.tbl_map(function(key) return vim.inspect(require('vantage.config')[key]) end,
    { 'ui', 'cli', 'composition', 'monitor' })";

#[tokio::test]
async fn the_lua_examples_run_and_their_options_are_accepted() {
    let sandbox = Sandbox::new().await;
    let (api, editor) = (sandbox.daemon().await, Editor::start(&sandbox).await);
    let defaults = editor.eval(OWN_OPTIONS).await;
    for example in examples("lua") {
        let (place, text) = (&example.place, example.text.trim());
        let code = match text.split_whitespace().collect::<Vec<_>>()[..] {
            ["{", ..] => format!("V.setup({text})"),
            [_, "=", "{", ..] => format!("V.setup({{ {text} }})"),
            _ => text.into(),
        };
        let call = if OUT_OF_REACH.iter().any(|part| text.contains(part)) { "" } else { "()" };
        editor.lua(&format!("local _ = assert(loadstring([==[{code}]==], '@{place}')){call}")).await;
        assert_eq!(editor.eval("table.concat(require('vantage.config').problems)").await, "", "{place}");
        assert_accepted(&sandbox, &api, editor.eval("require('vantage.config').setup").await, &example).await;
        if example.lead.contains("defaults") {
            assert_eq!(editor.eval(OWN_OPTIONS).await, defaults, "{place} does not show the defaults");
        }
        editor.setup("{}").await;
    }
    editor.assert_quiet().await;
}

#[tokio::test]
async fn the_vim_examples_are_commands() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    editor.keys("V<Esc>").await;
    for line in examples("vim").iter().flat_map(|example| example.text.lines()) {
        editor.lua(&format!("vim.api.nvim_parse_cmd([==[{line}]==], {{}})")).await;
    }
}

#[tokio::test]
async fn all_that_is_public_has_a_help_tag_and_every_link_finds_one() {
    let (sandbox, pages) = (Sandbox::new().await, page::all());
    let editor = Editor::start(&sandbox).await;
    for page in pages.iter().filter(|page| page.is_help()) {
        sandbox.write(&page.name, &page.text);
    }
    editor.command("helptags doc").await;
    let builtin = editor.eval("vim.env.VIMRUNTIME .. '/doc/tags'").await;
    let tags =
        [sandbox.project.join("doc/tags"), from_value(builtin).unwrap()].map(|it| fs::read_to_string(it).unwrap());
    let tags: BTreeSet<_> = tags.iter().flat_map(|it| it.lines()).filter_map(|line| line.split('\t').next()).collect();

    let list = async |expression| from_value::<Vec<String>>(editor.eval(expression).await).unwrap();
    let commands = list("vim.fn.getcompletion('Vantage', 'command')").await;
    let functions = list("vim.tbl_filter(function(it) return it ~= 'CommandNames' end, vim.tbl_keys(V))").await;
    let maps = list("vim.tbl_map(function(map) return map.lhs end, vim.api.nvim_get_keymap('n'))").await;
    assert!(commands.contains(&"VantageTodos".into()) && functions.contains(&"install".into()));

    let mut wanted: Vec<_> = commands.iter().map(|name| format!(":{name}")).collect();
    wanted.extend(functions.iter().map(|name| format!("vantage.{name}()")));
    wanted
        .extend(maps.into_iter().filter(|map| map.to_lowercase().starts_with("<plug>(vantage") && map.ends_with(')')));
    wanted.extend(pages.iter().flat_map(tags_named));
    wanted.retain(|tag| !tags.contains(&**tag));
    assert!(wanted.is_empty(), "these have no help tag: {wanted:?}");

    let index = Page::read("docs/reference/commands.md").code();
    let unlisted: Vec<_> = commands.iter().filter(|name| !index.contains(&format!(":{name}"))).collect();
    assert!(unlisted.is_empty(), "docs/reference/commands.md lacks {unlisted:?}");
}

/// Its `|links|`, the topics of its `:help` commands, and the commands of Vantage that it mentions.
fn tags_named(page: &Page) -> Vec<String> {
    let words = page.text.split_whitespace().filter(|_| page.is_help());
    let links =
        words.filter_map(|word| Some(word.trim_start_matches('(').strip_prefix('|')?.split_once('|')?.0.into()));
    let topics = page.code().into_iter().filter_map(|code| Some(code.strip_prefix(":help ")?.into()));
    let commands = page.text.split(":Vantage").skip(1);
    let commands = commands.map(|rest| format!(":Vantage{}", rest.split(|c: char| !c.is_alphabetic()).next().unwrap()));
    links.chain(topics).chain(commands).collect()
}

//! The tool calls and shell commands of a model's run, and the files that they should leave.

use serde_json::{Value, json};

use super::code::{self, Style, Tokens};
use super::random::Random;
use super::view::{File, Files, View};

/// New files have few names, so that a file is sometimes made where another was deleted.
const NEW_NAMES: [&str; 3] = ["a.src", "b.src", "c.src"];
const BINARY_NAME: &str = "data.bin";

#[derive(Debug)]
pub struct Run {
    pub conversation: usize,
    pub calls: Vec<Call>,
    /// The files after the calls.
    pub files: Files,
    /// The calls of `rename_file`, and those of `remove_file`, which have no new name. Neither tool makes a hunk.
    pub moves: Vec<(String, Option<String>)>,
}

#[derive(Debug)]
pub struct Call {
    pub label: &'static str,
    pub name: String,
    pub action: Action,
}

#[derive(Debug)]
pub enum Action {
    Tool(&'static str, Value),
    Script(String),
}

impl Run {
    pub fn choose(
        random: &mut Random,
        tokens: &mut Tokens,
        conversation: usize,
        view: &View,
        has_commands: bool,
    ) -> Option<Self> {
        let mut run = Self { conversation, calls: Vec::new(), files: view.files.clone(), moves: Vec::new() };
        for index in 0..random.weighted(&[(3, 1), (2, 2), (1, 3)]) {
            if has_commands && (index == 0 || random.one_in(2)) {
                run.add_command(random, tokens);
            } else {
                run.add_tool_call(random, tokens);
            }
        }
        (!run.calls.is_empty()).then_some(run)
    }

    pub fn needs_saved_files(&self) -> bool {
        self.moves.iter().any(|(_, to)| to.is_none())
            || self.calls.iter().any(|call| matches!(call.action, Action::Script(_)))
    }

    pub fn uses_git(&self) -> bool {
        self.calls.iter().any(|call| matches!(&call.action, Action::Script(script) if script.contains("git ")))
    }

    /// A git command that is killed leaves its lock behind. After a kill, the test could not tell which moves were made.
    pub fn can_be_interrupted(&self) -> bool {
        !self.uses_git() && self.moves.is_empty()
    }

    pub fn describe(&self) -> String {
        let calls: Vec<_> = self.calls.iter().map(|call| format!("{} {}", call.label, call.name)).collect();
        format!("Run({}): {}", self.conversation, calls.join(", "))
    }

    fn add_tool_call(&mut self, random: &mut Random, tokens: &mut Tokens) -> Option<()> {
        let kind = random.below(16);
        if kind == 0 {
            let (name, content) = self.add_file(random, tokens)?;
            self.add_tool("write", &name, json!({ "content": content }));
            return Some(());
        }
        let (name, old) = self.text_file(random)?;
        match kind {
            1 => {
                let to = self.move_file(&name, tokens);
                self.add_tool("rename_file", &name, json!({ "new_path": to }));
                self.moves.push((name, Some(to)));
            }
            2 if random.one_in(2) => {
                self.files.remove(&name);
                self.add_tool("remove_file", &name, json!({}));
                self.moves.push((name, None));
            }
            3 | 4 => {
                let new = self.edit_file(random, tokens, &name, 3)?;
                self.add_tool("read", &name, json!({}));
                self.add_tool("write", &name, json!({ "content": new }));
            }
            _ => {
                let new = self.edit_file(random, tokens, &name, 1)?;
                self.add_tool("edit", &name, json!({ "old_text": old, "new_text": new }));
            }
        }
        Some(())
    }

    fn add_command(&mut self, random: &mut Random, tokens: &mut Tokens) -> Option<()> {
        let (name, old) = self.text_file(random)?;
        match random.below(14) {
            0 => {
                let (name, content) = self.add_file(random, tokens)?;
                self.add_script("new file", &name, write_script(&name, &content));
            }
            1 => {
                let name = random.pick(self.files.keys())?.clone();
                self.files.remove(&name);
                self.add_script("rm", &name, format!("rm {name}"));
            }
            2 => {
                let to = self.move_file(&name, tokens);
                self.add_script("mv", &name, format!("mv {name} {to}"));
            }
            3 => {
                let number = random.seed();
                self.files.insert(BINARY_NAME.into(), File::new(format!("\0 {number}")));
                self.add_script("binary file", BINARY_NAME, format!("printf '\\0 {number}' > {BINARY_NAME}"));
            }
            4 => {
                let file = self.files.get_mut(&name)?;
                file.is_executable = !file.is_executable;
                let sign = if file.is_executable { '+' } else { '-' };
                self.add_script("chmod", &name, format!("chmod {sign}x {name}"));
            }
            5 | 6 => {
                let formatted = Style::random(random).format(&old);
                self.add_script("model's formatter", &name, write_script(&name, &formatted));
                self.files.get_mut(&name)?.content = formatted;
            }
            7 => self.add_script("model's commit", "", "git add -A; git commit -q --allow-empty -m Model".into()),
            8 => {
                // The mark makes sure that there is something to stash.
                self.add_script("model's stash", "", ": > mark; git stash -qu".into());
                self.add_script("model's stash pop", "", "git stash pop -q; rm mark".into());
            }
            9 | 10 => {
                let [from, to] = if old.contains("check") { ["check", "verify"] } else { ["verify", "check"] };
                self.files.get_mut(&name)?.content = old.replace(from, to);
                self.add_script("sed", &name, format!("sed -i s/{from}/{to}/g {name}"));
            }
            _ => {
                let new = self.edit_file(random, tokens, &name, 2)?;
                self.add_script("rewrite", &name, write_script(&name, &new));
            }
        }
        Some(())
    }

    fn text_file(&self, random: &mut Random) -> Option<(String, String)> {
        let texts = self.files.iter().filter(|(_, file)| file.is_text() && !file.content.is_empty());
        random.pick(texts).map(|(name, file)| (name.clone(), file.content.clone()))
    }

    /// Returns the file's new text, or `None` if the edits have changed nothing.
    fn edit_file(&mut self, random: &mut Random, tokens: &mut Tokens, name: &str, count: usize) -> Option<String> {
        let file = self.files.get_mut(name)?;
        let new =
            (0..count).fold(file.content.clone(), |text, _| code::models_edit(random, tokens, &text).apply(&text));
        (std::mem::replace(&mut file.content, new.clone()) != new).then_some(new)
    }

    fn add_file(&mut self, random: &mut Random, tokens: &mut Tokens) -> Option<(String, String)> {
        let name = random.pick(NEW_NAMES.into_iter().filter(|name| !self.files.contains_key(*name)))?;
        let content = code::new_file(random, tokens, 'm', 1);
        self.files.insert(name.into(), File::new(content.clone()));
        Some((name.into(), content))
    }

    fn move_file(&mut self, name: &str, tokens: &mut Tokens) -> String {
        let to = format!("{}.src", tokens.make('f'));
        let file = self.files.remove(name).unwrap();
        self.files.insert(to.clone(), file);
        to
    }

    fn add_tool(&mut self, tool: &'static str, name: &str, mut arguments: Value) {
        arguments["path"] = name.into();
        self.calls.push(Call { label: tool, name: name.into(), action: Action::Tool(tool, arguments) });
    }

    fn add_script(&mut self, label: &'static str, name: &str, script: String) {
        self.calls.push(Call { label, name: name.into(), action: Action::Script(script) });
    }
}

fn write_script(name: &str, content: &str) -> String {
    format!("printf %s '{}' > {name}", content.replace('\'', r"'\''"))
}

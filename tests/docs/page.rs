//! The manual's pages, in Markdown and in Vim's help format, and what is in them.

use std::fs;
use std::path::{Path, PathBuf};

pub struct Page {
    /// From the top of the checkout.
    pub name: String,
    pub text: String,
}

pub struct Example {
    /// `page:line`
    pub place: String,
    pub language: String,
    /// The file that it shows, from `title="..."` after the language.
    pub file: Option<String>,
    /// The last line of prose before it.
    pub lead: String,
    pub text: String,
}

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().into()
}

pub fn all() -> Vec<Page> {
    let inside = |folder| {
        let files = fs::read_dir(checkout().join(folder)).unwrap();
        files.map(move |file| format!("{folder}/{}", file.unwrap().file_name().display()))
    };
    let folders = ["docs", "docs/guide", "docs/reference", "docs/contributing", "doc"];
    let names = ["README.md", "CHANGELOG.md"].map(String::from).into_iter().chain(folders.into_iter().flat_map(inside));
    names.filter(|name| name.ends_with(".md") || name.ends_with(".txt")).map(|name| Page::read(&name)).collect()
}

pub fn examples(language: &str) -> Vec<Example> {
    let found: Vec<_> = all().iter().flat_map(Page::examples).filter(|it| it.language == language).collect();
    assert!(!found.is_empty(), "no example is in {language}");
    found
}

impl Page {
    pub fn read(name: &str) -> Self {
        Self { name: name.into(), text: fs::read_to_string(checkout().join(name)).unwrap() }
    }

    pub fn is_help(&self) -> bool {
        self.name.ends_with(".txt")
    }

    pub fn examples(&self) -> Vec<Example> {
        let (mut examples, mut lead, mut lines) = (Vec::new(), "", self.text.lines().zip(1..).peekable());
        while let Some((line, number)) = lines.next() {
            let info = self.opening(line);
            if !line.is_empty() && !line.starts_with(['>', '`']) {
                lead = line;
            }
            let Some(info) = info else { continue };
            let mut text = String::new();
            while let Some((line, _)) = lines.next_if(|(line, _)| !self.is_closing(line)) {
                text.extend([line, "\n"]);
            }
            lines.next_if(|(line, _)| *line == "```");
            let (language, title) = info.split_once(" title=").map_or((info, None), |(it, title)| (it, Some(title)));
            examples.push(Example {
                place: format!("{}:{number}", self.name),
                language: language.into(),
                file: title.map(|title| title.trim_matches('"').into()),
                lead: lead.into(),
                text,
            });
        }
        examples
    }

    /// All but the fenced blocks.
    pub fn prose(&self) -> String {
        self.text.split("```").step_by(2).collect()
    }

    /// What stands between backticks, and each line of an example in the shell.
    pub fn code(&self) -> Vec<String> {
        let (prose, examples) = (self.prose(), self.examples());
        let spans = prose.split("\n\n").flat_map(|paragraph| paragraph.split('`').skip(1).step_by(2));
        let lines = examples.iter().filter(|it| it.language == "sh").flat_map(|it| it.text.lines());
        spans.chain(lines).map(|code| code.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }

    fn opening<'l>(&self, line: &'l str) -> Option<&'l str> {
        if self.is_help() {
            line.rsplit(' ').next()?.strip_prefix('>').filter(|word| word.chars().all(char::is_alphabetic))
        } else {
            line.strip_prefix("```")
        }
    }

    fn is_closing(&self, line: &str) -> bool {
        if self.is_help() { line.starts_with(|first: char| !first.is_whitespace()) } else { line == "```" }
    }
}

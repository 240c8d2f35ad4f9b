//! `vantage skills`: lists skills, and installs the bundled skills for other agents.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Subcommand;
use vantage_config::Paths;
use vantage_protocol::{ErrorCode, Problem, SkillList};

use crate::client::{current_folder, fetch};
use crate::launch;
use crate::terminal::one_line;
use crate::terminal::{print_line, print_stderr};

macro_rules! bundle {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../skills/", $name, "/SKILL.md")))),*] };
}

const BUNDLED: [(&str, &str); 4] = bundle![
    "vantage-author-diff-tour",
    "vantage-author-walkthrough",
    "vantage-distill-session",
    "vantage-last-turn-to-doc"
];
/// The name of a copy of the installed skill. The copy shows whether a skill is only outdated or was edited.
const INSTALLED_COPY: &str = ".installed";

#[derive(Subcommand)]
pub enum Skills {
    /// Print the skills that a prompt in this project can name
    List {
        /// Print each skill as a line of JSON
        #[arg(long)]
        json: bool,
    },
    /// Install or update Vantage's skills. Skills that you have edited are not changed
    Install {
        /// The folder of skills, such as ~/.claude/skills. By default ~/.agents/skills
        #[arg(long, value_name = "FOLDER")]
        to: Option<PathBuf>,
        /// Replace edited skills too, keeping each as a numbered backup
        #[arg(long)]
        force: bool,
    },
}

impl Skills {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let (to, force) = match self {
            Self::List { json } => return list(paths, json).await,
            Self::Install { to, force } => (to, force),
        };
        let skills = to.or_else(|| Some(std::env::home_dir()?.join(".agents/skills")));
        let skills = skills.ok_or_else(|| ErrorCode::InvalidRequest.because("There is no home folder. Use --to."))?;
        let mut code = ExitCode::SUCCESS;
        for (name, text) in BUNDLED {
            let folder = skills.join(name);
            match install(&folder, text, force) {
                Ok(outcome) => print_line(&format!("{}: {outcome}", folder.display())),
                Err(error) => {
                    print_stderr(&format!("{}: {error}", folder.display()));
                    code = ExitCode::FAILURE;
                }
            }
        }
        Ok(code)
    }
}

async fn list(paths: &Paths, as_json: bool) -> Result<ExitCode, Problem> {
    let client = launch::connect(paths).await?;
    for skill in fetch::<SkillList>(client.get("/v1/skills").query(&[("workspace", current_folder()?)])).await?.items {
        if as_json {
            crate::json::print(&skill)
        } else {
            print_line(&one_line(&format!("/{}  {}", skill.name, skill.description)))
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Installs one skill, and returns a description of the outcome.
fn install(folder: &Path, text: &str, force: bool) -> io::Result<String> {
    let file = folder.join("SKILL.md");
    let installed_copy = folder.join(INSTALLED_COPY);
    let outcome = match fs::read(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => "installed".into(),
        Err(error) => return Err(error),
        Ok(current) if current == text.as_bytes() => return Ok("up to date".into()),
        Ok(current) if fs::read(&installed_copy).is_ok_and(|installed| installed == current) => "updated".into(),
        Ok(_) if force => {
            let backup = (1..).map(|number| format!("SKILL.md.{number}")).find(|name| !folder.join(name).exists());
            let backup = backup.unwrap_or_default();
            fs::rename(&file, folder.join(&backup))?;
            format!("replaced; yours is now {backup}")
        }
        Ok(_) => return Err(io::Error::other("left alone, because it was edited. --force replaces it")),
    };
    fs::create_dir_all(folder)?;
    fs::write(file, text)?;
    fs::write(installed_copy, text)?;
    Ok(outcome)
}

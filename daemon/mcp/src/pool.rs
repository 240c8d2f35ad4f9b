//! The servers that clients share. Two clients have the same one if it would be started in the same way.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use vantage_agent::{Agent, child_env};
use vantage_config::Settings;
use vantage_protocol::{Env, ErrorCode, Problem};

use crate::declared::{self, Declared};
use crate::dial::Dialer;
use crate::server::Server;
use crate::{Declaration, report};

/// Variables that tell one terminal, shell or editor from the next, and so would keep any two from sharing a server.
const INCIDENTAL: &[&str] = &[
    "_",
    "COLORFGBG",
    "COLORTERM",
    "COLUMNS",
    "DESKTOP_STARTUP_ID",
    "GPG_TTY",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "LINES",
    "MYVIMDIR",
    "MYVIMRC",
    "OLDPWD",
    "PWD",
    "SECURITYSESSIONID",
    "SHELL_SESSION_ID",
    "SHLVL",
    "SSH_CLIENT",
    "SSH_CONNECTION",
    "SSH_TTY",
    "STY",
    "SYSTEMD_EXEC_PID",
    "TERM",
    "TMUX",
    "VIM",
    "VIMRUNTIME",
    "WINDOW",
    "WINDOWID",
    "WT_SESSION",
    "XDG_ACTIVATION_TOKEN",
    "XDG_SESSION_ID",
];
const INCIDENTAL_FAMILIES: &[&str] = &[
    "ALACRITTY_",
    "ATUIN_",
    "GHOSTTY_",
    "GNOME_TERMINAL_",
    "ITERM_",
    "KITTY_",
    "KONSOLE_",
    "NVIM_",
    "P9K_",
    "_P9K_",
    "STARSHIP_",
    "TERM_",
    "TMUX_",
    "VSCODE_",
    "WEZTERM_",
    "ZELLIJ",
];
/// A server that has been left alone for this long is stopped when any other is next used. No timer wakes the daemon.
const UNUSED_FOR: Duration = Duration::from_secs(3600);
/// Of one name in one workspace, each for another environment or other settings.
const MOST_VARIANTS: usize = 4;

/// Who asks, and where.
#[derive(Clone, Copy)]
pub struct Client<'a> {
    pub agent: &'a Arc<Agent>,
    pub root: &'a Path,
    pub settings: &'a Settings,
    pub env: &'a Env,
}

pub type Roster = BTreeMap<String, Declared<Arc<Server>>>;

/// The one that was used last is last.
#[derive(Default)]
pub struct Pool(Mutex<Vec<(Arc<Server>, Instant)>>);

impl Client<'_> {
    /// Costs one look at the disk.
    pub(crate) fn may_have_servers(self) -> bool {
        !self.settings.mcp.is_empty() || self.root.join(declared::FILE).exists()
    }
}

impl Pool {
    /// It starts none.
    pub async fn roster(&self, Client { agent, root, settings, env }: Client<'_>) -> Roster {
        let declared = declared::all(agent, root, settings, env).await;
        let mut inherited = child_env(env, settings);
        inherited.retain(|name, _| {
            !INCIDENTAL.contains(&&**name) && !INCIDENTAL_FAMILIES.iter().any(|family| name.starts_with(family))
        });
        let mut pool = self.0.lock();
        pool.retain(|(server, used)| {
            let Dialer { root: its_root, declaration, .. } = &*server.dialer;
            let is_declared =
                matches!(declared.get(server.name()), Some(Declared::Usable(now)) if now.digest == declaration.digest);
            let is_withdrawn = declaration.is_projects && its_root == root && !is_declared;
            !is_withdrawn
                && (used.elapsed() < UNUSED_FOR || is_declared && its_root == root || Arc::strong_count(server) > 1)
        });
        let mut share = |declaration: Declaration| {
            let is_variant = |server: &Server| server.dialer.root == root && server.name() == declaration.name;
            let is_same = |Dialer { declaration: other, env, .. }: &Dialer| {
                (&other.digest, &other.variables, env) == (&declaration.digest, &declaration.variables, &inherited)
            };
            let variants: Vec<_> = (0..pool.len()).filter(|index| is_variant(&pool[*index].0)).collect();
            let server = match variants.iter().find(|index| is_same(&pool[**index].0.dialer)) {
                Some(index) => pool.remove(*index).0,
                None => {
                    if variants.len() >= MOST_VARIANTS {
                        pool.remove(variants[0]);
                    }
                    Server::new(
                        Dialer::new(declaration, root.into(), inherited.clone(), agent.paths().data.clone()),
                        agent,
                    )
                }
            };
            pool.push((server.clone(), Instant::now()));
            server
        };
        declared.into_iter().map(|(name, declared)| (name, declared.map(&mut share))).collect()
    }

    pub async fn named(&self, client: Client<'_>, name: &str) -> Result<Arc<Server>, Problem> {
        let roster = self.roster(client).await;
        match roster.get(name) {
            Some(declared) => report::usable(name, declared),
            None => {
                let names: Vec<_> = roster.keys().map(String::as_str).collect();
                let known = if names.is_empty() {
                    "None is declared".into()
                } else {
                    format!("There are: {}", names.join(", "))
                };
                Err(ErrorCode::NotFound.because(format!("There is no MCP server `{name}`. {known}.")))
            }
        }
    }

    /// They start again when they are next used.
    pub async fn stop(&self, is_meant: impl Fn(&Dialer) -> bool) {
        let meant: Vec<_> =
            self.0.lock().iter().map(|(server, _)| server.clone()).filter(|server| is_meant(&server.dialer)).collect();
        futures::future::join_all(meant.iter().map(|server| server.stop())).await;
    }
}

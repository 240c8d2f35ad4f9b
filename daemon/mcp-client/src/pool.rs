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
/// A server that has been left alone for this long is stopped at the next prompt. No timer wakes the daemon.
const UNUSED_FOR: Duration = Duration::from_secs(3600);
/// Of one name in one workspace, each for another environment.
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

    fn inherited_env(self) -> BTreeMap<String, String> {
        let mut env = child_env(self.env, self.settings);
        env.retain(|name, _| {
            !INCIDENTAL.contains(&&**name) && !INCIDENTAL_FAMILIES.iter().any(|family| name.starts_with(family))
        });
        env
    }
}

impl Pool {
    /// It starts none, and lets go of those that are no longer wanted.
    pub async fn roster(&self, client: Client<'_>) -> Roster {
        let Client { agent, root, settings, env } = client;
        let declared = match client.may_have_servers() {
            true => declared::all(agent, root, settings, env).await,
            false => BTreeMap::new(),
        };
        self.0.lock().retain(|(server, used)| {
            let Dialer { root: its_root, declaration, .. } = &*server.dialer;
            match declared.get(server.name()) {
                Some(Declared::Usable(now)) if its_root == root && now.digest == declaration.digest => true,
                // One from the settings may be another editor's, from its `setup()`.
                _ if its_root == root && declaration.is_projects => false,
                _ => used.elapsed() < UNUSED_FOR || Arc::strong_count(server) > 1,
            }
        });
        let share = |declaration| self.share(declaration, client);
        declared.into_iter().map(|(name, declared)| (name, declared.map(share))).collect()
    }

    fn share(&self, declaration: Declaration, client: Client<'_>) -> Arc<Server> {
        let (mut pool, env) = (self.0.lock(), client.inherited_env());
        let is_variant = |server: &Server| server.dialer.root == client.root && server.name() == declaration.name;
        let variants: Vec<_> = (0..pool.len()).filter(|index| is_variant(&pool[*index].0)).collect();
        let is_for_client = |Dialer { env: its_env, declaration, .. }: &Dialer| {
            *its_env == env && declaration.variables.iter().all(|(name, value)| client.env.0.get(name) == Some(value))
        };
        let earlier =
            variants.iter().find(|index| is_for_client(&pool[**index].0.dialer)).map(|index| pool.remove(*index));
        let server = match earlier {
            Some((server, _)) if server.dialer.declaration.is_same(&declaration) => server,
            // If its settings have changed it gives way, since it may hold a port or a lock.
            earlier => {
                if earlier.is_none() && variants.len() >= MOST_VARIANTS {
                    pool.remove(variants[0]);
                }
                let data = client.agent.paths().data.clone();
                Server::new(Dialer::new(declaration, client.root.into(), env, data), client.agent)
            }
        };
        pool.push((server.clone(), Instant::now()));
        server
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

//! The pool of servers. Two clients share a server if both would start it in the same way.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use vantage_agent::{Agent, child_env};
use vantage_config::Settings;
use vantage_protocol::{Env, ErrorCode, Problem};

use crate::connector::Connector;
use crate::declared::{self, Declared};
use crate::server::{Server, ServersByName};
use crate::{Declaration, report};

/// Variables that differ between terminals, shells or editors. Servers do not inherit them, because otherwise no two
/// clients could share a server.
const TERMINAL_VARIABLES: &[&str] = &[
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
const TERMINAL_VARIABLE_PREFIXES: &[&str] = &[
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
/// A server that is unused for this long is stopped at the next prompt. There is no timer, so the daemon can stay idle.
const UNUSED_FOR: Duration = Duration::from_secs(3600);
/// How many instances of one server a workspace can have, each with a different environment.
const MAX_VARIANTS: usize = 4;

/// The workspace, settings and environment of the client that makes a request.
#[derive(Clone, Copy)]
pub struct Client<'a> {
    pub agent: &'a Arc<Agent>,
    pub root: &'a Path,
    pub settings: &'a Settings,
    pub env: &'a Env,
}

/// The servers and the time of their last use. The most recently used server is last.
#[derive(Default)]
pub struct Pool(Mutex<Vec<(Arc<Server>, Instant)>>);

impl Client<'_> {
    /// A quick check that accesses the disk at most once.
    pub(crate) fn may_have_servers(self) -> bool {
        !self.settings.mcp.is_empty() || self.root.join(declared::FILE).exists()
    }

    fn inherited_env(self) -> BTreeMap<String, String> {
        let mut env = child_env(self.env, self.settings);
        env.retain(|name, _| {
            !TERMINAL_VARIABLES.contains(&&**name)
                && !TERMINAL_VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        });
        env
    }
}

impl Pool {
    /// Returns the client's servers without starting them. Also drops the servers that are no longer needed.
    pub async fn servers_by_name(&self, client: Client<'_>) -> ServersByName {
        let Client { agent, root, settings, env } = client;
        let declared = match client.may_have_servers() {
            true => declared::all(agent, root, settings, env).await,
            false => BTreeMap::new(),
        };
        self.0.lock().retain(|(server, used)| {
            let Connector { root: server_root, declaration, .. } = &*server.connector;
            match declared.get(server.name()) {
                Some(Declared::Usable(now)) if server_root == root && now.digest == declaration.digest => true,
                // Only project servers are dropped at once. Any other server may come from another editor's `setup()`.
                _ if server_root == root && declaration.is_from_project => false,
                _ => used.elapsed() < UNUSED_FOR || Arc::strong_count(server) > 1,
            }
        });
        let share = |declaration| self.share(declaration, client);
        declared.into_iter().map(|(name, declared)| (name, declared.map(share))).collect()
    }

    fn share(&self, declaration: Declaration, client: Client<'_>) -> Arc<Server> {
        let mut pool = self.0.lock();
        let env = client.inherited_env();
        let is_variant = |server: &Server| server.connector.root == client.root && server.name() == declaration.name;
        let variants: Vec<_> = (0..pool.len()).filter(|index| is_variant(&pool[*index].0)).collect();
        let is_for_client = |Connector { env: server_env, declaration, .. }: &Connector| {
            *server_env == env
                && declaration.variables.iter().all(|(name, value)| client.env.0.get(name) == Some(value))
        };
        let earlier =
            variants.iter().find(|index| is_for_client(&pool[**index].0.connector)).map(|index| pool.remove(*index));
        let server = match earlier {
            Some((server, _)) if server.connector.declaration.is_same(&declaration) => server,
            // A server whose settings changed is replaced, because the old process may hold a port or a lock.
            earlier => {
                if earlier.is_none() && variants.len() >= MAX_VARIANTS {
                    pool.remove(variants[0]);
                }
                let data = client.agent.paths().data.clone();
                Server::new(Connector::new(declaration, client.root.into(), env, data), client.agent)
            }
        };
        pool.push((server.clone(), Instant::now()));
        server
    }

    pub async fn named(&self, client: Client<'_>, name: &str) -> Result<Arc<Server>, Problem> {
        let servers_by_name = self.servers_by_name(client).await;
        match servers_by_name.get(name) {
            Some(declared) => report::usable(name, declared),
            None => {
                let names: Vec<_> = servers_by_name.keys().map(String::as_str).collect();
                let known = if names.is_empty() {
                    "None is declared".into()
                } else {
                    format!("There are: {}", names.join(", "))
                };
                Err(ErrorCode::NotFound.because(format!("There is no MCP server `{name}`. {known}.")))
            }
        }
    }

    /// Stops the matching servers. Each starts again when it is next used.
    pub async fn stop(&self, is_selected: impl Fn(&Connector) -> bool) {
        let selected: Vec<_> = self
            .0
            .lock()
            .iter()
            .map(|(server, _)| server.clone())
            .filter(|server| is_selected(&server.connector))
            .collect();
        futures::future::join_all(selected.iter().map(|server| server.stop())).await;
    }
}

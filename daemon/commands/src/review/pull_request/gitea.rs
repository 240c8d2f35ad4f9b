//! Gitea and Forgejo, which have the same API.
//!
//! A token goes only to the server that the user has named together with it. A repository's remote or a pull request's
//! URL can choose among those servers, but gets no token for any other.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use reqwest::{Client, Method, Response, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use vantage_agent::RunContext;
use vantage_model::Network;
use vantage_protocol::{DraftComment, PullRequestLink, ReviewDraft, Side};
use vantage_workspace::{blocking, git};

use super::forge::*;
use super::markers;

/// The variables that name a server, and those that hold its token.
const VARIABLES: [(&str, &str); 2] = [("GITEA_URL", "GITEA_TOKEN"), ("FORGEJO_URL", "FORGEJO_TOKEN")];
const PUBLIC_SERVERS: [&str; 2] = ["https://codeberg.org", "https://gitea.com"];
const PER_PAGE: usize = 50;
const PARALLEL_REQUESTS: usize = 4;
const TIME_LIMIT: Duration = Duration::from_secs(120);

pub struct Gitea {
    server: Server,
    /// `OWNER/NAME`.
    repository: String,
    root: PathBuf,
    client: Client,
}

#[derive(Clone, Debug, PartialEq)]
struct Server {
    /// With no `/` at its end.
    url: String,
    token: Option<String>,
}

#[derive(Deserialize)]
struct View {
    number: u64,
    title: String,
    body: Option<String>,
    base: Branch,
    head: Branch,
    merge_base: Option<String>,
    #[serde(default)]
    merged: bool,
}

#[derive(Deserialize)]
struct Branch {
    #[serde(rename = "ref")]
    name: String,
    sha: String,
}

#[derive(Deserialize)]
struct ReviewText {
    #[serde(flatten)]
    text: Text,
    #[serde(default)]
    comments_count: usize,
}

#[derive(Deserialize)]
struct LineComment {
    #[serde(flatten)]
    text: Text,
    path: String,
    /// The line of the new version, or 0.
    position: usize,
    /// The line of the old version, or 0.
    original_position: usize,
    #[serde(default)]
    diff_hunk: String,
    resolver: Option<User>,
}

impl Gitea {
    /// Returns `None` if neither `name` nor a remote of the workspace is on such a server.
    pub async fn find(run_context: &RunContext, name: &str) -> ForgeResult<Option<Self>> {
        let RunContext { env, settings, workspace, .. } = run_context;
        let configured = settings.forges.values().map(|forge| (Some(forge.url.as_str()), forge.token_env.as_deref()));
        let from_variables = VARIABLES.map(|(url, token)| (env.get(url).filter(|url| !url.is_empty()), Some(token)));
        let mut servers = Vec::new();
        for (url, variable) in configured.chain(from_variables).chain(PUBLIC_SERVERS.map(|url| (Some(url), None))) {
            let token = variable.and_then(|name| env.get(name)).map(str::trim).filter(|token| !token.is_empty());
            token.inspect(|token| run_context.filter().learn_key("the token of a forge", token));
            servers.extend(url.map(|url| Server::at(url, token)).transpose()?);
        }
        let remotes = git::remote_urls(workspace.root()).await;
        let Some((server, repository)) = choose(&servers, name, &remotes) else { return Ok(None) };
        let network = Network::to(&Url::parse(&server.url).map_err(|error| error.to_string())?, &env.0);
        let build = move || network.client_builder()?.timeout(TIME_LIMIT).build().map_err(|error| error.to_string());
        Ok(Some(Self { server, repository, root: workspace.root().into(), client: blocking(build).await? }))
    }

    /// `path` starts after `/api/v1/`. The client follows no redirect.
    async fn send(&self, method: Method, path: &str, body: Option<Value>) -> ForgeResult<Response> {
        let Server { url, token } = &self.server;
        let mut request = self.client.request(method, format!("{url}/api/v1/{path}"));
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        if let Some(body) = body {
            request = request.json(&body);
        }
        let response =
            request.send().await.map_err(|error| format!("{url} cannot be reached: {}", root_cause(&error)))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let answer: Value = response.json().await.unwrap_or_default();
        let advice = match status.as_u16() {
            401 | 403 | 404 if token.is_none() => self.missing_token(),
            401 | 403 => "Check that the token may read issues and your user, and write to the repository".into(),
            _ if status.is_redirection() => {
                "Vantage follows no redirect, so use the address that the server redirects to".into()
            }
            _ => String::new(),
        };
        let message = answer["message"].as_str().unwrap_or_default().trim_end_matches('.');
        let cause = format!("{url} answered {status}: {message}. {advice}");
        Err(ForgeError {
            cause: cause.trim_end().into(),
            is_invalid: status == StatusCode::UNPROCESSABLE_ENTITY,
            is_of_reply: false,
        })
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> ForgeResult<T> {
        parse(self.send(Method::GET, path, None).await?).await
    }

    /// A server may have a smaller limit on a page than was asked for, and it leaves hidden items out of a page.
    async fn list<T: DeserializeOwned>(&self, path: &str) -> ForgeResult<Vec<T>> {
        let mut items = Vec::new();
        for page in 1..=PAGE_LIMIT {
            let response = self.send(Method::GET, &format!("{path}?limit={PER_PAGE}&page={page}"), None).await?;
            let total = response.headers().get("x-total-count").and_then(|it| it.to_str().ok()?.parse::<usize>().ok());
            let more: Option<Vec<T>> = parse(response).await?;
            let count = items.len();
            items.extend(more.into_iter().flatten());
            if items.len() == count || total.is_some_and(|total| items.len() >= total) {
                return Ok(items);
            }
        }
        Err(too_many_pages())
    }

    fn reviews_path(&self, pull_request: &PullRequest) -> String {
        format!("repos/{}/pulls/{}/reviews", self.repository, pull_request.link.number)
    }

    fn missing_token(&self) -> String {
        format!(
            "No token is set for {}. Name that server and a `token_env` under `[forges]` in your settings, or set \
             GITEA_URL and GITEA_TOKEN",
            self.server.url
        )
    }

    /// The server would add the new comments to a pending review, and publish that too.
    async fn clear_pending_review(&self, pull_request: &PullRequest) -> ForgeResult<()> {
        let path = self.reviews_path(pull_request);
        let login = self.login(pull_request).await;
        let reviews: Vec<Text> = self.list(&path).await?;
        let is_own = |review: &&Text| login.is_none() || review.user.as_ref().map(|user| &user.login) == login.as_ref();
        for Text { id, .. } in reviews.iter().filter(|review| review.is_pending()).filter(is_own) {
            let comments: Vec<Text> = self.get(&format!("{path}/{id}/comments")).await?;
            // A post that failed half-way leaves such a review behind.
            if comments.iter().any(|comment| markers::split(comment.body.as_deref().unwrap_or_default()).1.is_empty()) {
                return Err("you have begun a review in the browser. Submit or discard it first".into());
            } else if !comments.is_empty() {
                self.send(Method::DELETE, &format!("{path}/{id}"), None).await?;
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Forge for Gitea {
    async fn pull_request(&self, name: &str) -> ForgeResult<PullRequest> {
        let path = format!("repos/{}/pulls", self.repository);
        let view: View = match split_url(name).map(|(_, number)| number).or(name.parse().ok()) {
            Some(number) => self.get(&format!("{path}/{number}")).await?,
            None => {
                let branch = if name.is_empty() { git::current_branch(&self.root).await } else { Some(name.into()) };
                let branch = branch.ok_or("no branch is checked out. Give the pull request's number")?;
                let mut open: Vec<View> = self.list(&path).await?;
                open.retain(|view| view.head.name == branch);
                if open.len() > 1 {
                    return Err(format!("several pull requests come from a branch `{branch}`. Give its number").into());
                }
                open.pop().ok_or_else(|| format!("{} has no open pull request from `{branch}`", self.repository))?
            }
        };
        let View { number, title, body, base, head, merge_base, merged } = view;
        let address = format!("{}/{}", self.server.url, self.repository);
        Ok(PullRequest {
            link: PullRequestLink { number, url: format!("{address}/pulls/{number}"), title },
            body: body.unwrap_or_default(),
            remote: format!("{address}.git"),
            base_branch: base.name,
            // After the merge, the base branch has the pull request's own commits.
            base: merge_base.filter(|_| merged).unwrap_or(base.sha),
            head: head.sha,
        })
    }

    fn git_settings(&self) -> Vec<(String, String)> {
        let Server { url, token: Some(token) } = &self.server else { return Vec::new() };
        let header = (format!("http.{url}/.extraHeader"), format!("Authorization: Bearer {token}"));
        vec![header, (format!("http.{url}/.followRedirects"), "false".into())]
    }

    async fn login(&self, _: &PullRequest) -> Option<String> {
        self.server.token.as_ref()?;
        self.get::<User>("user").await.ok().map(|user| user.login)
    }

    async fn comments(&self, pull_request: &PullRequest) -> ForgeResult<Vec<RemoteComment>> {
        let path = self.reviews_path(pull_request);
        // The server does not divide the other two lists into pages.
        let general_path = format!("repos/{}/issues/{}/comments", self.repository, pull_request.link.number);
        let (mut reviews, general) =
            tokio::try_join!(self.list::<ReviewText>(&path), self.get::<Vec<Text>>(&general_path))?;
        reviews.retain(|review| !review.text.is_pending());
        let paths =
            reviews.iter().filter(|it| it.comments_count > 0).map(|it| format!("{path}/{}/comments", it.text.id));
        let paths: Vec<_> = paths.collect();
        let requests: Vec<_> = paths.iter().map(|path| self.get::<Vec<LineComment>>(path)).collect();
        let mut on_lines = futures::stream::iter(requests).buffered(PARALLEL_REQUESTS).try_concat().await?;
        on_lines.sort_by_key(|comment| comment.text.id);

        // The comments on one line form a thread. A comment that Vantage has posted says which thread it belongs to.
        let mut threads: HashMap<CommentPlace, String> = HashMap::new();
        let mut comments = Vec::new();
        for LineComment { text, path, position, original_position, diff_hunk, resolver } in on_lines {
            let (side, line) = if position > 0 { (Side::Right, position) } else { (Side::Left, original_position) };
            let place = CommentPlace { path, side, line, anchor: anchor_in(&diff_hunk) };
            let comment = text.into_comment("");
            let in_reply_to = markers::stated_parent(&comment.body).unwrap_or_else(|| threads.get(&place).cloned());
            threads.insert(place.clone(), in_reply_to.clone().unwrap_or_else(|| comment.id.clone()));
            comments.push(RemoteComment {
                place: Some(place),
                in_reply_to,
                is_resolved: resolver.is_some(),
                ..comment
            });
        }
        comments.extend(reviews.into_iter().map(|review| review.text.into_comment("review-")));
        comments.extend(general.into_iter().map(|comment| comment.into_comment("comment-")));
        Ok(comments)
    }

    async fn post(&self, pull_request: &PullRequest, draft: &ReviewDraft) -> ForgeResult<()> {
        if self.server.token.is_none() {
            return Err(self.missing_token().into());
        }
        self.clear_pending_review(pull_request).await?;
        let comment = |DraftComment { path, side, line, body, .. }: &DraftComment| {
            let position = if *side == Side::Left { "old_position" } else { "new_position" };
            json!({ "path": path, position: line, "body": body })
        };
        let comments: Vec<_> = draft.comments.iter().map(comment).collect();
        let review =
            json!({ "commit_id": pull_request.head, "event": "COMMENT", "body": draft.body, "comments": comments });
        self.send(Method::POST, &self.reviews_path(pull_request), Some(review)).await.map(drop)
    }

    fn has_suggestions(&self) -> bool {
        false
    }

    fn has_ranges(&self) -> bool {
        false
    }

    fn has_replies(&self) -> bool {
        false
    }
}

impl Server {
    fn at(url: &str, token: Option<&str>) -> Result<Self, String> {
        let parsed = web_address(url).ok_or("the address of a forge must be a URL such as https://git.example.com")?;
        Ok(Self { url: parsed, token: token.map(Into::into) })
    }
}

/// The server and the repository of the pull request `name`. A URL decides by itself, and otherwise the remotes do.
fn choose(servers: &[Server], name: &str, remotes: &[String]) -> Option<(Server, String)> {
    let at = |address: &str| {
        let (owner_url, name) = address.trim_end_matches(".git").rsplit_once('/')?;
        let (url, owner) = owner_url.rsplit_once('/')?;
        let known = servers.iter().filter(|server| server.url == url).min_by_key(|server| server.token.is_none());
        Some((known.cloned(), url.to_owned(), format!("{owner}/{name}")))
    };
    if web_address(name).is_some() {
        let (known, url, repository) = at(&split_url(name)?.0)?;
        return Some((known.unwrap_or(Server { url, token: None }), repository));
    }
    // `gh` is in charge if a remote on GitHub comes first.
    let mut remotes = remotes.iter().take_while(|remote| !remote.contains("github.com"));
    remotes.find_map(|remote| match web_address(remote) {
        Some(address) => at(&address).and_then(|(known, _, repository)| Some((known?, repository))),
        None => {
            let (host, path) = ssh_address(remote)?;
            let has_host = |server: &&Server| Url::parse(&server.url).is_ok_and(|url| url.host_str() == Some(&host));
            Some((servers.iter().find(has_host)?.clone(), path.trim_matches('/').trim_end_matches(".git").into()))
        }
    })
}

/// An HTTP address in one spelling: with no login, no query and no `/` at its end.
fn web_address(text: &str) -> Option<String> {
    let url = Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?;
    Some(format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/')))
}

/// The host and the path of `ssh://host/path` or `user@host:path`.
fn ssh_address(remote: &str) -> Option<(String, String)> {
    let url = if remote.contains("://") { remote.into() } else { format!("ssh://{}", remote.replacen(':', "/", 1)) };
    let url = Url::parse(&url).ok()?;
    Some((url.host_str()?.to_lowercase(), url.path().into()))
}

/// The repository's address and the number in the URL of a pull request.
fn split_url(name: &str) -> Option<(String, u64)> {
    let address = web_address(name)?;
    let (repository, rest) = address.rsplit_once("/pulls/")?;
    Some((repository.into(), rest.split('/').next()?.parse().ok()?))
}

async fn parse<T: DeserializeOwned>(response: Response) -> ForgeResult<T> {
    Ok(response
        .json()
        .await
        .map_err(|error| format!("the server's answer is not what Gitea sends: {}", root_cause(&error)))?)
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_server_gets_its_token() {
        let servers = [Server::at("https://Git.example.com/forge/", Some("token")).unwrap()];
        let own = Some(("https://git.example.com/forge", true));
        for (name, remote, expected) in [
            ("7", "https://me:secret@git.example.com/forge/shop/cart.git", own),
            ("", "git@git.example.com:shop/cart.git", own),
            ("topic", "ssh://git@git.example.com:2222/shop/cart", own),
            ("https://git.example.com:443/forge/shop/cart/pulls/7/files#top", "", own),
            ("http://git.example.com/forge/shop/cart/pulls/7", "", Some(("http://git.example.com/forge", false))),
            (
                "https://git.example.com:8443/forge/shop/cart/pulls/7",
                "",
                Some(("https://git.example.com:8443/forge", false)),
            ),
            (
                "https://git.example.com@other.example/forge/shop/cart/pulls/7",
                "",
                Some(("https://other.example/forge", false)),
            ),
            ("7", "https://git.example.com.other.example/forge/shop/cart", None),
            ("https://github.com/shop/cart/pull/7", "git@git.example.com:shop/cart.git", None),
        ] {
            let chosen = choose(&servers, name, &[remote.into()]);
            assert_eq!(
                chosen.as_ref().map(|(server, _)| (&*server.url, server.token.is_some())),
                expected,
                "{name} {remote}"
            );
            assert!(chosen.is_none_or(|(_, repository)| repository == "shop/cart"));
        }
    }
}

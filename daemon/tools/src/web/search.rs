//! `web_search`, through the service that the user has configured. A configured service needs no approval.

use reqwest::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_config::SearchService;
use vantage_policy::Effect;

use super::{body, client, failed};
use crate::listing::Listing;

const RESULTS: usize = 8;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    query: String,
}

pub fn tool() -> Tool {
    Tool::new("web_search", "Search the web.", |Arguments { query }, context| {
        Ok(Plan::new(format!("search {query}"), Effect::Read, search(query, context)))
    })
}

async fn search(query: String, context: ToolContext) -> Result<String, ToolError> {
    let env = &context.run_context.env;
    let settings = context.run_context.settings.web_search.as_ref();
    let settings = settings.ok_or_else(|| ToolError("`web_search` is not configured".into()))?;
    let key = settings
        .key_variable()
        .map(|name| env.get(name).ok_or_else(|| ToolError(format!("{name} is not set"))))
        .transpose()?;
    let key = key.unwrap_or_default();
    let url = match (&settings.url, &settings.service) {
        (Some(url), _) => url,
        (None, SearchService::Brave) => "https://api.search.brave.com/res/v1/web/search",
        (None, SearchService::Tavily) => "https://api.tavily.com/search",
        (None, SearchService::Searxng) => {
            return Err(ToolError("`web_search.url` must name the SearXNG server's /search".into()));
        }
    };
    let url = reqwest::Url::parse(url).map_err(|error| ToolError(format!("`web_search.url` is not a URL: {error}")))?;
    let client = client(&url, env)?.build().map_err(failed)?;
    let (request, results, snippet) = match settings.service {
        SearchService::Brave => {
            let request = client.get(url).query(&[("q", &query)]);
            (request.header("X-Subscription-Token", key), "/web/results", "description")
        }
        SearchService::Tavily => {
            let request = client.post(url).bearer_auth(key);
            (request.json(&json!({ "query": query, "max_results": RESULTS })), "/results", "content")
        }
        SearchService::Searxng => (client.get(url).query(&[("q", &*query), ("format", "json")]), "/results", "content"),
    };
    let response = request.header("Accept", "application/json").send().await.map_err(failed)?;
    if matches!(settings.service, SearchService::Searxng) && response.status() == StatusCode::FORBIDDEN {
        let cause = "SearXNG refused the search (403), as it does when its JSON output is off. The user must add `json` to \
                     `search.formats` in its settings.yml, and restart it";
        return Err(ToolError(cause.into()));
    }
    let answer: Value = serde_json::from_slice(&body(response).await?)?;
    let describe = |result: &Value| {
        let [title, url, snippet] = ["title", "url", snippet].map(|field| result[field].as_str().unwrap_or_default());
        // Only Brave's snippets are HTML. Another service's plain text may hold `Vec<T>`.
        match settings.service {
            SearchService::Brave => format!("{title}\n{url}\n{}\n", dom_query::Document::fragment(snippet).text()),
            _ => format!("{title}\n{url}\n{snippet}\n"),
        }
    };
    let results = answer.pointer(results).and_then(Value::as_array).into_iter().flatten().take(RESULTS).map(describe);
    Ok(Listing { more: false, withheld: 0, when_empty: "No results.", when_cut: "" }
        .render(results, context.output_limit))
}

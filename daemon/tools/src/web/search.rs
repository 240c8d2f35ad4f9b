//! `web_search`, through the service that the user has configured. A configured service needs no approval.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use vantage_agent::{Plan, Scope, Tool, ToolError};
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
    Tool::new("web_search", "Search the web.", |Arguments { query }, scope| {
        Ok(Plan::new(format!("search {query}"), Effect::Read, search(query, scope)))
    })
}

async fn search(query: String, scope: Scope) -> Result<String, ToolError> {
    let env = &scope.around.env;
    let settings = scope.around.settings.web_search.as_ref();
    let settings = settings.ok_or_else(|| ToolError("`web_search` is not configured".into()))?;
    let key = settings
        .key_variable()
        .map(|name| env.get(name).ok_or_else(|| ToolError(format!("{name} is not set"))))
        .transpose()?;
    let client = client(env)?.build().map_err(failed)?;
    let key = key.unwrap_or_default();
    let url = settings.url.as_deref();
    let (request, results, snippet) = match settings.service {
        SearchService::Brave => {
            let request =
                client.get(url.unwrap_or("https://api.search.brave.com/res/v1/web/search")).query(&[("q", &query)]);
            (request.header("X-Subscription-Token", key), "/web/results", "description")
        }
        SearchService::Tavily => {
            let request = client.post(url.unwrap_or("https://api.tavily.com/search")).bearer_auth(key);
            (request.json(&json!({ "query": query, "max_results": RESULTS })), "/results", "content")
        }
        SearchService::Searxng => {
            let url = url.ok_or_else(|| ToolError("`web_search.url` must name the SearXNG server's /search".into()))?;
            (client.get(url).query(&[("q", &*query), ("format", "json")]), "/results", "content")
        }
    };
    let answer: Value = serde_json::from_slice(
        &body(request.header("Accept", "application/json").send().await.map_err(failed)?).await?,
    )?;
    let describe = |result: &Value| {
        ["title", "url", snippet].map(|field| format!("{}\n", result[field].as_str().unwrap_or_default())).concat()
    };
    let results = answer.pointer(results).and_then(Value::as_array).into_iter().flatten().take(RESULTS).map(describe);
    Ok(Listing { more: false, withheld: 0, when_empty: "No results.", when_cut: "" }
        .render(results, scope.output_limit))
}

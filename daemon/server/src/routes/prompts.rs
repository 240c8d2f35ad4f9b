//! Prompt history, references and skills.

use std::path::{Path, PathBuf};

use axum::Json;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Map;
use utoipa::IntoParams;
use vantage_agent::skills;
use vantage_instructions::references;
use vantage_protocol::{
    Env, ErrorCode, ExpandedPrompt, HistoryCleared, HistoryImported, ImportHistory, NewPrompt, PastPrompt, Problem,
    PromptHistory, PromptRecorded, PromptText, SkillList,
};
use vantage_secrets::Check;
use vantage_workspace::root_of;

use super::{Daemon, InWorkspace, Routes, routes};
use crate::error::Result;
use crate::extract::{Body, Query, invalid};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_history, record_prompt))
        .routes(routes!(import_history))
        .routes(routes!(clear_history))
        .routes(routes!(clear_all_history))
        .routes(routes!(expand_references))
        .routes(routes!(list_skills))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct HistoryQuery {
    /// An absolute folder. Without it, the prompts of all workspaces are listed.
    #[param(value_type = Option<String>)]
    workspace: Option<PathBuf>,
    /// The editor's current folder. Send it when `workspace` is the folder of a buffer.
    #[param(value_type = Option<String>)]
    cwd: Option<PathBuf>,
    /// Overrides the setting `history.enabled`.
    enabled: Option<bool>,
}

/// List past prompts
#[utoipa::path(get, path = "/v1/history", tag = "prompts", params(HistoryQuery),
    responses((status = 200, description = "The prompts. The list is empty while history is off", body = PromptHistory)))]
async fn list_history(agent: Daemon, Query(query): Query<HistoryQuery>) -> Result<Json<PromptHistory>> {
    let root = query.workspace.map(|folder| root_of(&folder, query.cwd.as_deref())).transpose()?;
    let enabled = match query.enabled {
        Some(enabled) => enabled,
        None => agent.settings.load(root.as_deref(), Map::new()).await?.history.enabled,
    };
    let items = if enabled { agent.store().prompts(root.as_deref()).await.map_err(Problem::from)? } else { Vec::new() };
    Ok(Json(PromptHistory { enabled, items }))
}

/// Record a prompt
///
/// If the workspace's history already has this text, that entry moves to the front. The request is therefore safe to
/// repeat.
#[utoipa::path(post, path = "/v1/history", tag = "prompts", params(InWorkspace), request_body = NewPrompt,
    responses((status = 200, description = "Whether the prompt was recorded", body = PromptRecorded)))]
async fn record_prompt(
    agent: Daemon,
    Query(workspace): Query<InWorkspace>,
    Body(NewPrompt { kind, text, path, draft, setup, env }): Body<NewPrompt>,
) -> Result<Json<PromptRecorded>> {
    let workspace = workspace.root()?;
    let text = references::as_typed(&text).to_owned();
    let daemon = agent.0.clone();
    // An editor often sends a draft just before it exits, so the write must outlive the connection.
    let record = agent.lifecycle.spawn_uncancellable(async move {
        let settings = daemon.settings.load(Some(&workspace), setup).await?.history;
        let recorded = settings.should_record(&text);
        if recorded {
            daemon.secrets.refresh(Some(&workspace), &env.unwrap_or_else(Env::current), Check::Quick).await;
            let text = daemon.secrets.filter.mask(&text).into_owned();
            let timestamp = Timestamp::now().as_second();
            let prompt = PastPrompt { kind, text, timestamp, workspace, path, submitted: !draft };
            daemon.store().add_prompts(&[prompt], settings.limit).await?;
        }
        Ok(PromptRecorded { recorded })
    });
    Ok(Json(record.await?))
}

/// Import vantage.nvim's NDJSON prompt history
#[utoipa::path(post, path = "/v1/history/import", tag = "prompts", request_body = ImportHistory,
    responses((status = 200, description = "The prompts are imported. The file is not changed", body = HistoryImported)))]
async fn import_history(agent: Daemon, Body(import): Body<ImportHistory>) -> Result<Json<HistoryImported>> {
    let settings = agent.settings.load(None, import.setup).await?.history;
    if !settings.enabled {
        return Err(ErrorCode::InvalidSettings.because("History is off. Set `history.enabled` to import.").into());
    }
    let file = import.path.or_else(|| settings.file_to_import(import.editor_state.as_deref()));
    let file = file.ok_or_else(|| invalid("JSON body", "`path` is needed"))?;
    agent.secrets.refresh(None, &Env::current(), Check::Quick).await;
    let admits = |text: &mut String| {
        agent.secrets.filter.mask_in_place(text);
        settings.should_record(text)
    };
    Ok(Json(agent.store().import_prompts(&file, settings.limit, admits).await?))
}

/// Erase a workspace's prompt history
#[utoipa::path(post, path = "/v1/history/clear", tag = "prompts", params(InWorkspace),
    responses((status = 200, description = "The prompts are erased from the disk", body = HistoryCleared)))]
async fn clear_history(agent: Daemon, Query(workspace): Query<InWorkspace>) -> Result<Json<HistoryCleared>> {
    clear(agent, Some(&workspace.root()?)).await
}

/// Erase the prompt history of every workspace
#[utoipa::path(post, path = "/v1/history/clear-all", tag = "prompts",
    responses((status = 200, description = "The prompts are erased from the disk", body = HistoryCleared)))]
async fn clear_all_history(agent: Daemon) -> Result<Json<HistoryCleared>> {
    clear(agent, None).await
}

async fn clear(agent: Daemon, root: Option<&Path>) -> Result<Json<HistoryCleared>> {
    Ok(Json(HistoryCleared { removed: agent.store().clear_prompts(root).await.map_err(Problem::from)? }))
}

/// Append a list of a prompt's `@path` and `/skill` references to the prompt
///
/// A run expands its own prompt. Use this route for text that is sent somewhere else, or to show what the chat would
/// attach.
#[utoipa::path(post, path = "/v1/references", tag = "prompts", params(InWorkspace), request_body = PromptText,
    responses((status = 200, description = "The expanded prompt", body = ExpandedPrompt)))]
async fn expand_references(
    Query(workspace): Query<InWorkspace>,
    Body(PromptText { text }): Body<PromptText>,
) -> Result<Json<ExpandedPrompt>> {
    Ok(Json(references::expand(text, workspace.root()?).await))
}

/// List the skills that a prompt can name
#[utoipa::path(get, path = "/v1/skills", tag = "prompts", params(InWorkspace),
    responses((status = 200, description = "The workspace's skills and the user's skills", body = SkillList)))]
async fn list_skills(Query(workspace): Query<InWorkspace>) -> Result<Json<SkillList>> {
    Ok(Json(SkillList { items: skills::discover(&workspace.root()?, std::env::home_dir()).await }))
}

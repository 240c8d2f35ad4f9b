//! Providers, logins and models. These routes use POST, because each needs the client's settings and environment.

use std::path::PathBuf;

use axum::Json;
use axum::response::Response;
use futures::StreamExt;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_config::{ACP, Settings};
use vantage_external::acp::Agents;
use vantage_protocol::{
    Check, ChosenModel, Env, ErrorCode, Listing, LoggedOut, LoginStep, NewLogin, Providers, QuotaReport, Refreshed,
};
use vantage_workspace::root_of;

use super::{Daemon, Routes, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query};
use crate::stream::Events;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_providers))
        .routes(routes!(show_quota))
        .routes(routes!(log_in))
        .routes(routes!(log_out))
        .routes(routes!(list_models))
        .routes(routes!(choose_model))
        .routes(routes!(refresh_catalogue))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ProviderFilter {
    /// List only this provider, or only its models.
    provider: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Choice {
    /// `provider/model`, or a preset's name.
    model: String,
    /// Use this model from now on, wherever the settings name no model. The request fails if the settings name one.
    #[serde(default)]
    #[param(required = false)]
    remember: bool,
}

pub(super) fn root(client: &Check) -> Result<Option<PathBuf>> {
    Ok(client.workspace.as_ref().map(|folder| root_of(folder, client.cwd.as_deref())).transpose()?)
}

pub(super) async fn settings_and_env(agent: &Daemon, client: Check) -> Result<(Settings, Env)> {
    let settings = agent.settings.load(root(&client)?.as_deref(), client.setup).await?;
    Ok((settings, client.env.unwrap_or_else(Env::current)))
}

/// List providers, and where their keys come from
///
/// This route runs no command and uses no network.
#[utoipa::path(post, path = "/v1/providers", tag = "models", params(ProviderFilter), request_body = Check,
    responses((status = 200, description = "The built-in providers, then the user's own", body = Providers)))]
async fn list_providers(
    agent: Daemon,
    Query(ProviderFilter { provider }): Query<ProviderFilter>,
    Body(client): Body<Check>,
) -> Result<Json<Providers>> {
    let (settings, env) = settings_and_env(&agent, client).await?;
    let items = match provider {
        Some(name) => vec![agent.models().provider(&name, &settings, &env)?],
        None => agent.models().providers(&settings, &env),
    };
    Ok(Json(Providers { items }))
}

/// Log in, with a key or a device code
///
/// Closing the connection cancels a login by device code.
#[utoipa::path(post, path = "/v1/providers/{name}/login", tag = "models", params(("name" = String, Path)), request_body = NewLogin,
    responses((status = 200, description = "The steps of the login", body = LoginStep, content_type = "text/event-stream")))]
async fn log_in(agent: Daemon, Path(name): Path<String>, Body(login): Body<NewLogin>) -> Result<Response> {
    let NewLogin { key, workspace, cwd, setup, env } = login;
    let (settings, env) = settings_and_env(&agent, Check { workspace, cwd, setup, env }).await?;
    agent.models().provider(&name, &settings, &env)?;
    let steps = async_stream::stream! {
        let steps = agent.models().login(&name, key.map(Into::into), &settings, &env);
        for await step in steps.take_until(agent.lifecycle.until_stopping()) {
            yield step.unwrap_or_else(|error| LoginStep::Failed { error });
        }
    };
    Ok(Events::respond((), steps.boxed(), |_| None))
}

/// Forget a stored login
#[utoipa::path(post, path = "/v1/providers/{name}/logout", tag = "models", params(("name" = String, Path)), request_body = Check,
    responses((status = 200, description = "Vantage has no login for the provider any more", body = LoggedOut)))]
async fn log_out(agent: Daemon, Path(name): Path<String>, Body(client): Body<Check>) -> Result<Json<LoggedOut>> {
    let (settings, env) = settings_and_env(&agent, client).await?;
    Ok(Json(agent.models().logout(&name, &settings, &env)?))
}

/// Get the remaining quota of a subscription
#[utoipa::path(post, path = "/v1/providers/{name}/quota", tag = "models", params(("name" = String, Path)), request_body = Check,
    responses((status = 200, description = "The quota that the provider reports", body = QuotaReport)))]
async fn show_quota(agent: Daemon, Path(name): Path<String>, Body(client): Body<Check>) -> Result<Json<QuotaReport>> {
    let (settings, env) = settings_and_env(&agent, client).await?;
    Ok(Json(QuotaReport { quota: agent.models().quota(&name, &settings, &env).await? }))
}

/// List presets and models
///
/// The daemon asks each provider that is configured or has a key, and Ollama if it is running. Installed external
/// agents are listed last.
#[utoipa::path(post, path = "/v1/models", tag = "models", params(ProviderFilter), request_body = Check,
    responses((status = 200, description = "The presets and models, with their context windows, abilities and prices", body = Listing)))]
async fn list_models(
    agent: Daemon,
    Query(ProviderFilter { provider }): Query<ProviderFilter>,
    Body(client): Body<Check>,
) -> Result<Json<Listing>> {
    let root = root(&client)?.unwrap_or_default();
    let (settings, env) = settings_and_env(&agent, client).await?;
    let only_agents = provider.as_deref() == Some(ACP) && !settings.providers.contains_key(ACP);
    let mut listing = match only_agents {
        true => Listing::default(),
        false => agent.models().list(provider.as_deref(), &settings, &env).await,
    };
    if only_agents || provider.is_none() {
        listing.models.extend(Agents::models(agent.store(), &root, &settings, &env).await?);
    }
    Ok(Json(listing))
}

/// Check that a model has a provider and a key
#[utoipa::path(post, path = "/v1/models/choose", tag = "models", params(Choice), request_body = Check,
    responses((status = 200, description = "A run can use the model", body = ChosenModel)))]
async fn choose_model(
    agent: Daemon,
    Query(choice): Query<Choice>,
    Body(client): Body<Check>,
) -> Result<Json<ChosenModel>> {
    let (settings, env) = settings_and_env(&agent, client).await?;
    if let Some(set) = settings.model.as_ref().filter(|_| choice.remember) {
        let file = agent.paths().config_file();
        let detail = format!("The settings choose {set}. Change `model` where it is set, as in {}.", file.display());
        return Err(ErrorCode::Conflict.because(detail).into());
    }
    let model = agent.model_chooser.resolve(&choice.model, Default::default(), &settings, &env).await?;
    if choice.remember {
        agent.model_chooser.remember(&choice.model).await?;
    }
    Ok(Json(ChosenModel { model: model.name().into() }))
}

/// Download the current catalogue of models and prices
#[utoipa::path(post, path = "/v1/models/refresh", tag = "models", request_body = Check,
    responses((status = 200, description = "The new catalogue is in use", body = Refreshed)))]
async fn refresh_catalogue(agent: Daemon, Body(client): Body<Check>) -> Result<Json<Refreshed>> {
    let (settings, env) = settings_and_env(&agent, client).await?;
    Ok(Json(Refreshed { models: agent.models().refresh(&settings, &env).await? }))
}

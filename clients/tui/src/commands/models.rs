//! The choice of a model, logins, and usage.

use serde_json::json;
use vantage_connection::client::session_route;
use vantage_protocol::{
    ChartSpan, ChartStyle, Checked, ChosenModel, ErrorCode, Listing, OutsideAgents, Providers, UsageReport,
};

use crate::app::{App, TerminalAction};
use crate::daemon::Request;
use crate::panels::{Item, Picker};
use crate::text::span;
use crate::theme::{ACCENT, BOLD, MUTED, PLAIN};

/// Finds the model that a new conversation would use. If there is none, helps the user to get one.
pub fn check(app: &mut App) {
    app.fetch(Request::lookup("/v1/check", &app.setup()), |app, checked: Checked| {
        if app.chosen_model.is_some() {
            return;
        }
        app.default_model = checked.model;
        let has_conversation = app.conversation.session.is_some() || app.conversation.waiting_prompts.is_some();
        match checked.problem {
            // The conversation may have a model of its own. If it has none, its next prompt reports the problem.
            Some(_) if has_conversation => {}
            Some(problem) if problem.code != ErrorCode::NoModel => app.transcript.error(&problem.detail),
            Some(_) if app.input.is_empty() => offer_first_model(app),
            _ => {}
        }
    });
}

pub fn offer_first_model(app: &mut App) {
    app.fetch(Request::lookup("/v1/providers", &app.setup()), |app, providers: Providers| {
        app.fetch(Request::lookup("/v1/agents", &app.setup()), move |app, agents: OutsideAgents| {
            let offer =
                |model: String, detail| Item::new(format!("Use {model}"), detail, |app| use_model(app, model, true));
            let borrowed = providers.items.iter().filter(|provider| provider.borrowed && provider.problem.is_none());
            let borrowed = borrowed.filter_map(|provider| {
                Some(offer(
                    provider.default_model.clone()?,
                    format!("with the login in {}", provider.credential.as_ref()?),
                ))
            });
            let installed = agents.items.into_iter().filter(|agent| agent.installed);
            let installed = installed.map(|agent| offer(agent.model, "with that agent's own login".into()));
            app.transcript.note(
                "Instead of a login, you can start Ollama, or export a key such as ANTHROPIC_API_KEY, OPENAI_API_KEY \
                 or GEMINI_API_KEY before you run `vantage`.",
            );
            // The first item spends nothing, in case the user presses Enter just as the list opens.
            let login = Item::new("Log in to a provider", "", |app| log_in(app, ""));
            Picker::open(
                app,
                "Vantage has no model yet",
                [login].into_iter().chain(borrowed).chain(installed).collect(),
            );
        });
    });
}

pub fn log_in(app: &mut App, _: &str) {
    app.fetch(Request::lookup("/v1/providers", &app.setup()), |app, providers: Providers| {
        let items = providers.items.into_iter().map(|provider| {
            let detail = provider.credential.map(|source| format!("has a key from {source}")).unwrap_or_default();
            Item::new(provider.name.clone(), detail, |app| {
                app.terminal_action = Some(TerminalAction::LogIn(provider.name))
            })
        });
        Picker::open(app, "Log in to", items.collect());
    });
}

pub fn choose(app: &mut App, name: &str) {
    if !name.is_empty() {
        return use_model(app, name.into(), false);
    }
    app.fetch(Request::lookup("/v1/models", &app.setup()), |app, listing: Listing| {
        listing.problems.iter().for_each(|problem| app.transcript.note(&without_web_page(&problem.detail)));
        let presets = listing.presets.into_iter().map(|preset| (preset.name, preset.summary));
        let choices = presets.chain(listing.models.into_iter().map(|model| (model.name, model.summary)));
        let item =
            |(name, summary): (String, String)| Item::new(name.clone(), summary, |app| use_model(app, name, false));
        let items: Vec<_> = choices.map(item).collect();
        if items.is_empty() { offer_first_model(app) } else { Picker::open(app, "Model", items) }
    });
}

/// A proxy, or a server at a wrong address, answers with HTML.
fn without_web_page(message: &str) -> String {
    let lowercase = message.to_ascii_lowercase();
    let Some(start) = ["<!doctype html", "<html"].iter().filter_map(|tag| lowercase.find(tag)).min() else {
        return message.into();
    };
    format!("{}The reply was a web page. Check the provider's address.", &message[..start])
}

/// No prompt may go to another model, so the name counts before the daemon has checked it.
pub fn choose_at_start(app: &mut App, name: String) {
    app.chosen_model = Some(name.clone());
    app.default_model = Some(name.clone());
    app.conversation.model_to_set = app.conversation.waiting_prompts.is_some().then(|| name.clone());
    app.send(Request::lookup("/v1/models/choose", &app.setup()).query("model", name));
}

/// With `remember`, the model also becomes the default of later starts.
fn use_model(app: &mut App, name: String, remember: bool) {
    let request = Request::post("/v1/models/choose", &app.setup()).query("model", &name).query("remember", remember);
    app.fetch(request, move |app, ChosenModel { model }| {
        app.transcript.note(&format!("Using {model}{}.", if remember { " from now on" } else { "" }));
        app.default_model = Some(model);
        set_for_conversation(app, name.clone());
        app.chosen_model = Some(name);
    });
}

pub fn set_for_conversation(app: &mut App, name: String) {
    match app.conversation.id() {
        Some(id) => app.send(Request::patch(session_route(id, ""), &json!({ "model": name }))),
        None => app.conversation.model_to_set = app.conversation.waiting_prompts.is_some().then_some(name),
    }
}

pub fn show_usage(app: &mut App, _: &str) {
    let zone = jiff::tz::TimeZone::system();
    let request = Request::get("/v1/usage").query("width", app.size.width);
    app.fetch(request.query("zone", zone.iana_name().unwrap_or("UTC")), |app, report: UsageReport| {
        let draw = |ChartSpan { text, style }: &ChartSpan| match style {
            ChartStyle::Plain => span(text, PLAIN),
            ChartStyle::Heading => span(text, BOLD),
            ChartStyle::Bar => span(text, ACCENT),
            ChartStyle::Muted => span(text, MUTED),
        };
        app.transcript.print(report.chart.iter().map(|row| row.iter().map(draw).collect()).collect());
    });
}

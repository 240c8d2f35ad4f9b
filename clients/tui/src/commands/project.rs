//! The project's trust and status, the approval mode, and attachments.

use std::path::Path;

use serde_json::json;
use vantage_connection::client::session_route;
use vantage_protocol::{ApprovalMode, ClientSetup, Env, GrantTrust, Loaded, Trust};

use crate::app::App;
use crate::daemon::Request;
use crate::panels::{Item, Picker};
use crate::text::{line, paragraph, span};
use crate::theme::{BOLD, ERROR, PLAIN};

pub fn mention_trust(app: &App) {
    app.try_fetch(Request::get("/v1/trust").query("workspace", &app.folder), |app, trust| {
        if trust.is_ok_and(|trust: Trust| trust.digest.is_some() && !trust.trusted) {
            app.transcript.note("Some of this project's settings wait for your trust. /trust shows them.");
        }
    });
}

pub fn show_trust(app: &mut App, _: &str) {
    let workspace = app.workspace();
    app.fetch(Request::get("/v1/trust").query("workspace", &workspace), move |app, trust: Trust| {
        if trust.grants.is_empty() && trust.saved_rules.is_empty() {
            return app.transcript.note("This project asks for nothing that needs trust.");
        }
        let state =
            if trust.trusted { "Trusted, and in effect:" } else { "These have no effect until you trust them:" };
        for (heading, list) in [(state, &trust.grants), ("Saved by \"always\":", &trust.saved_rules)] {
            let rows = list.iter().flat_map(|text| paragraph(span("  ", PLAIN), text, PLAIN, app.size.width));
            app.transcript.print((!list.is_empty()).then(|| line(heading, BOLD)).into_iter().chain(rows).collect());
        }
        let change = |label: &str, detail: &str, request: Request, result: &'static str| {
            let request = request.query("workspace", &workspace);
            Item::new(label, detail, move |app| app.fetch(request, move |app, _: Trust| app.transcript.note(result)))
        };
        let mut items = vec![Item::new("Change nothing", "", |_| {})];
        if let Some(digest) = trust.digest.filter(|_| !trust.trusted) {
            let request = Request::post("/v1/trust", &GrantTrust { digest });
            let detail = "they can run commands and send code elsewhere";
            items.push(change("Trust these settings", detail, request, "Trusted until those settings change."));
        }
        if trust.trusted || !trust.saved_rules.is_empty() {
            let result = "This project is not trusted, and has no saved rules.";
            items.push(change("Revoke all trust", "and forget the saved rules", Request::delete("/v1/trust"), result));
        }
        Picker::open(app, "Trust", items);
    });
}

pub fn show_status(app: &mut App, _: &str) {
    let setup = ClientSetup { env: Some(Env::current()), ..ClientSetup::default() };
    app.fetch(Request::lookup("/v1/loaded", &setup).query("workspace", app.workspace()), |app, loaded: Loaded| {
        for section in loaded.sections {
            let rows = section.rows.iter().flat_map(|row| {
                let text = format!("{}  {}", row.name, row.detail);
                paragraph(span("  ", PLAIN), &text, if row.broken { ERROR } else { PLAIN }, app.size.width)
            });
            app.transcript.print([line(&section.title, BOLD)].into_iter().chain(rows).collect());
        }
    });
}

pub fn choose_approval_mode(app: &mut App, _: &str) {
    let modes = [
        ("ask", "ask before any change", ApprovalMode::Ask),
        ("edits", "allow edits and sandboxed commands", ApprovalMode::Edits),
        ("auto", "also allow fetch, your own tools and MCP tools", ApprovalMode::Auto),
    ];
    let items = modes.map(|(name, detail, mode)| Item::new(name, detail, move |app| set_approval_mode(app, mode)));
    Picker::open(app, "Approval mode", items.into());
}

pub fn set_approval_mode(app: &mut App, mode: ApprovalMode) {
    match app.conversation.id() {
        Some(id) => app.send(Request::patch(session_route(id, ""), &json!({ "approval": mode }))),
        None => app.conversation.approval_mode = mode,
    }
}

pub fn attach(app: &mut App, name: &str) {
    // A terminal quotes the path of a dropped file, and completion starts a path with `@`.
    let name = name.trim_matches(['\'', '"']);
    let path = match name.strip_prefix('@') {
        Some(mentioned) => Path::new(&app.workspace()).join(mentioned),
        None => resolve(app, name),
    };
    if name.is_empty() {
        app.input.set("/add ".into());
    } else if path.is_file() {
        app.transcript.note(&format!("{} goes with the next prompt.", path.display()));
        app.attachments.push(path);
    } else {
        app.transcript.error(&format!("There is no file {}, so nothing was attached.", path.display()));
    }
}

/// Makes a path that the user has typed absolute, as a shell would.
pub fn resolve(app: &App, name: &str) -> std::path::PathBuf {
    let in_home = name.strip_prefix("~/").zip(std::env::home_dir());
    in_home.map_or_else(|| Path::new(&app.folder).join(name), |(rest, home)| home.join(rest))
}

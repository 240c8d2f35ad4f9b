use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{PNG, failed, succeeded};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

const PDF: &[u8] = b"%PDF-1.4\npaper";

#[tokio::test]
async fn images_and_pdfs_reach_each_format_or_are_refused_before_sending() {
    let sandbox = Sandbox::new().await;
    sandbox.write("shot", PNG);
    sandbox.write("paper.pdf", PDF);
    for (api, path) in [
        ("openai-chat", "/v1"),
        ("openai-responses", "/v1"),
        ("anthropic", "/v1"),
        ("gemini", "/v1beta"),
        ("ollama", ""),
    ] {
        let url = sandbox.provider.url();
        sandbox.configure(&format!("model = 'own/x'\n[providers.own]\napi = '{api}'\nbase_url = '{url}{path}'"));
        for (file, bytes) in [("shot", PNG), ("paper.pdf", PDF)] {
            let (ask, sent) = (["ask", "--attach", file, "What is this?"], sandbox.provider.requests().len());
            if api == "ollama" && bytes == PDF {
                assert_has(failed(sandbox.vantage(&ask).await), "does not read PDFs");
                assert_eq!(sandbox.provider.requests().len(), sent);
            } else {
                sandbox.provider.script([Turn::text("Seen.")]);
                succeeded(sandbox.vantage(&ask).await);
                assert_has(sandbox.provider.requests()[sent].body.to_string(), &BASE64_STANDARD.encode(bytes));
            }
        }
    }
}

#[tokio::test]
async fn what_cannot_be_attached_is_named_and_nothing_is_sent() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[models.'local/blind']\nimages = false");
    sandbox.write("shot.png", PNG);
    sandbox.write("huge.png", [PNG, &vec![0; 20 << 20]].concat());
    sandbox.write(".env", "SECRET=1");
    for (file, cause) in
        [("gone.png", "gone.png"), (".", "not a file"), ("huge.png", "20 MiB"), (".env", "Nothing was sent")]
    {
        assert_has(failed(sandbox.vantage(&["ask", "-a", file, "Look"]).await), cause);
    }
    let blind = sandbox.vantage(&["ask", "-m", "local/blind", "-a", "shot.png", "Look"]).await;
    assert_has(failed(blind), "does not read images");
    assert!(sandbox.provider.requests().is_empty());
}

#[tokio::test]
async fn the_model_gets_an_attachment_on_every_turn_and_clients_get_only_its_name() {
    let sandbox = Sandbox::new().await;
    let (api, data) = (sandbox.daemon().await, BASE64_STANDARD.encode(PNG));
    let session = api.session().await;
    sandbox.provider.script([Turn::text("One."), Turn::text("Two.")]);
    let run = json!({"prompt": "Look", "attachments": [{"data": data, "name": "shot.png"}]});
    let outcome = api.run(&session, run).await.finish().await;
    api.ask(&session, "Again").await;
    assert_has(sandbox.provider.requests()[1].body.to_string(), &data);
    for served in [json!(outcome.events), json!(api.entries(&session).await)] {
        assert_has(served.to_string(), "shot.png");
        assert_lacks(served.to_string(), &data);
    }
}

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use reqwest::Method;
use serde_json::json;

use crate::support::provider::Turn;
use crate::support::{Events, Sandbox, standing_text};

#[tokio::test]
async fn a_late_client_gets_the_text_in_flight_from_the_entries_cursor() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let mut early = api.run(&session, json!({ "prompt": "Hi" })).await;
    feed.send("Début ");
    early.until_text("Début ").await;

    let page = api.get(&format!("/v1/sessions/{session}/entries")).await.json;
    assert_eq!((&page["items"][0]["kind"], &page["runs"][0]["started"]), (&json!("user"), &json!(true)));
    let late = api.watch(&session, page["cursor"].as_str().unwrap()).await;
    let resumed = api.request(Method::GET, &format!("/v1/sessions/{session}/events?after=0"));
    let resumed = Events::of(resumed.header("last-event-id", early.cursor())).await;
    feed.send("fin");
    feed.finish();
    assert_eq!(late.finish().await.text, "Début fin");
    assert_eq!(resumed.finish().await.text, "fin");
}

/// The client drops its connection after a random number of events, while the model streams, fails, retries and calls
/// tools.
#[tokio::test]
async fn reconnecting_anywhere_gives_the_same_text_and_entries() {
    let sandbox = Sandbox::new().await;
    let (api, mut random) = (sandbox.daemon().await, TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]));
    for round in 0..3 {
        let (turn, feed) = Turn::live();
        sandbox.provider.script([turn, Turn::text("Looking. ").reasoning("Hm").and_call("ls", json!({}))]);
        sandbox.provider.script(
            (0..12).map(|n| Turn::text(&format!("{n}é ")).and_call("find", json!({ "pattern": n.to_string() }))),
        );
        sandbox.provider.script([Turn::deltas(["漢", "🙂"])]);
        let session = api.session().await;
        let mut direct = api.run(&session, json!({ "prompt": "Hi" })).await;
        feed.send("Taken back");
        direct.until_text("Taken back").await;
        let mut hopper = api.watch(&session, "0").await;
        hopper.until_text("Taken back").await;
        let (mut seen, mut cursor) = (hopper.seen.clone(), hopper.cursor());
        feed.cut();
        // In the first round it stays away until it is too far behind to be served from memory.
        if round == 0 {
            direct.until("run.finished").await;
        }
        while seen.last().unwrap()["type"] != "run.finished" {
            hopper = api.watch(&session, &cursor).await;
            for _ in 0..=random.next_u32() % 4 {
                if hopper.next().await.unwrap()["type"] == "run.finished" {
                    break;
                }
            }
            cursor = hopper.cursor();
            seen.extend(hopper.seen);
        }
        let numbers: String = (0..12).map(|n| format!("{n}é ")).collect();
        assert_eq!(standing_text(&seen), format!("Looking. {numbers}漢🙂"));
        let added: Vec<_> =
            seen.iter().filter(|event| event["type"] == "entry.added").map(|event| event["entry"].clone()).collect();
        assert_eq!(added, api.entries(&session).await);
    }
}

#[tokio::test]
async fn a_client_that_does_not_read_holds_nothing_up_and_loses_nothing() {
    let sandbox = Sandbox::new().await;
    let deltas: Vec<String> = (0..3000).map(|n| format!("{n:>1000}")).collect();
    sandbox.provider.script([Turn::deltas(deltas.clone())]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let stalled = api.watch(&session, "0").await;
    assert_eq!(api.ask(&session, "Hi").await.status, "completed");
    assert!(stalled.finish().await.text == deltas.concat());
}

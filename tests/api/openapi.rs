use serde_json::Value;

use crate::support::Sandbox;

const COMMITTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../openapi/openapi.json");

#[tokio::test]
async fn the_committed_document_is_the_served_one() {
    let sandbox = Sandbox::new().await;
    let served = format!("{:#}\n", sandbox.daemon().await.get("/openapi.json").await.json);
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(COMMITTED, &served).unwrap();
    }
    assert!(std::fs::read_to_string(COMMITTED).unwrap() == served, "openapi/openapi.json is stale: run `make openapi`");
}

#[tokio::test]
async fn every_reference_in_the_document_resolves() {
    fn references(value: &Value) -> Vec<&str> {
        match value {
            Value::Object(fields) => fields.values().flat_map(references).chain(value["$ref"].as_str()).collect(),
            Value::Array(items) => items.iter().flat_map(references).collect(),
            _ => Vec::new(),
        }
    }
    let sandbox = Sandbox::new().await;
    let document = sandbox.daemon().await.get("/openapi.json").await.json;
    assert!(references(&document).contains(&"#/components/schemas/Event"));
    for reference in references(&document) {
        assert!(document.pointer(&reference[1..]).is_some(), "{reference} leads nowhere");
    }
}

use serde_json::Value;

use crate::support::Sandbox;

#[tokio::test]
async fn the_committed_documents_are_the_served_ones() {
    let sandbox = Sandbox::new().await;
    for (route, file) in [("/openapi.json", "openapi/openapi.json"), ("/config.schema.json", "docs/config.schema.json")]
    {
        let served = format!("{:#}\n", sandbox.daemon().await.get(route).await.json);
        let committed = format!("{}/../../{file}", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("UPDATE_OPENAPI").is_some() {
            std::fs::write(&committed, &served).unwrap();
        }
        assert!(std::fs::read_to_string(committed).unwrap() == served, "{file} is stale: run `make openapi`");
    }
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

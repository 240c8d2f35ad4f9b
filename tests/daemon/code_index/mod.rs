//! The code index: its routes, how it follows the files, what it leaves out, and the features that use it.

mod clients;
mod freshness;
mod limits;
mod model;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, assert_has};

const TAX: &str = "RATE = 2\n\n\ndef add_tax(amount):\n    return amount * RATE\n";
const CART: &str = "from tax import add_tax\n\n\nclass Cart:\n    def total(self):\n        # add_tax rounds up.\n        \
                    return add_tax(self.net)\n";

async fn shop() -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.write("src/tax.py", TAX);
    sandbox.write("src/cart.py", CART);
    sandbox
}

async fn get(sandbox: &Sandbox, route: &str, query: &[(&str, &str)]) -> Reply {
    let request = sandbox.daemon().await.request(Method::GET, &format!("/v1/code/{route}"));
    Reply::to(request.query(&[("workspace", &sandbox.project)]).query(query)).await
}

/// The best place in each file, as `path:line`.
async fn found(sandbox: &Sandbox, query: &str) -> Vec<String> {
    places(&get(sandbox, "search", &[("q", query)]).await.json["items"])
}

#[track_caller]
fn places(list: &Value) -> Vec<String> {
    let mut items = list.as_array().unwrap().clone();
    let mut seen = std::collections::HashSet::new();
    items.retain(|item| seen.insert(item["path"].to_string()));
    items.iter().map(|item| format!("{}:{}", item["path"].as_str().unwrap(), item["line"])).collect()
}

#[tokio::test]
async fn the_routes_give_places_definitions_and_references() {
    let sandbox = shop().await;
    let first = json!({ "path": "src/tax.py", "line": 4, "symbol": "add_tax", "lines": ["def add_tax(amount):", "    return amount * RATE"] });
    assert_eq!(get(&sandbox, "search", &[("q", "add_tax"), ("limit", "1")]).await.json["items"], json!([first]));
    let route = format!("/v1/code/search?workspace={}", sandbox.project.join("src").display());
    let long = json!({ "q": format!("The total of a cart is wrong\n{}", "and so on, ".repeat(20_000)) });
    assert_eq!(sandbox.daemon().await.post(&route, long).await.json["items"][0]["path"], "src/cart.py");
    assert_eq!(
        get(&sandbox, "symbols", &[("name", "add_tax")]).await.json,
        json!({
            "definitions": [{ "path": "src/tax.py", "line": 4 }],
            "references": [{ "path": "src/cart.py", "line": 1 }, { "path": "src/cart.py", "line": 7 }],
        })
    );
    assert_eq!(
        places(&get(&sandbox, "symbols", &[("name", "Cart::total")]).await.json["definitions"]),
        ["src/cart.py:5"]
    );
    assert_eq!(get(&sandbox, "symbols", &[("name", "Tax")]).await.json, json!({ "definitions": [], "references": [] }));
    assert!(sandbox.provider.requests().is_empty());

    for (query, cause) in [
        ([("q", " "), ("limit", "1")], "The query is blank"),
        ([("q", "tax"), ("limit", "0")], "limit"),
        ([("q", "tax"), ("path", "../home")], "is outside the workspace"),
        ([("q", "tax"), ("path", "gone")], "gone does not exist"),
    ] {
        assert_has(get(&sandbox, "search", &query).await.problem("invalid_request"), cause);
    }
    let too_long = sandbox.daemon().await.post(&route, json!({ "q": "a ".repeat(600_000) })).await;
    assert_has(too_long.problem("too_large"), "over 1 MiB");
}

#[tokio::test]
async fn the_form_of_a_file_makes_no_difference() {
    let sandbox = Sandbox::new().await;
    let text = "# Note\ndef café_price():\n    pass\n";
    sandbox.write("a.py", text);
    sandbox.write("b.PY", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    sandbox.write("c.py", text.replace('é', "e\u{301}"));
    sandbox.write("d.py", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for name in ["café_price", "cafe\u{301}_price"] {
        let all = ["a.py:2", "b.PY:2", "c.py:2", "d.py:2"];
        assert_eq!(places(&get(&sandbox, "symbols", &[("name", name)]).await.json["definitions"]), all);
        assert_eq!(found(&sandbox, &format!("the {name} please")).await, all);
    }
}

#[tokio::test]
async fn a_name_with_a_mark_or_a_namespace_has_its_definition() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.sh", "kube::log::info() { :; }\n");
    sandbox.write("a.js", "class Cart { #refresh() {} }\n");
    sandbox.write("a.rs", "fn r#match() {}\n");
    for (name, place) in [("kube::log::info", "a.sh:1"), ("refresh", "a.js:1"), ("match", "a.rs:1")] {
        assert_eq!(places(&get(&sandbox, "symbols", &[("name", name)]).await.json["definitions"]), [place]);
    }
}

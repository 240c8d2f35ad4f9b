use std::fs;

use serde_json::json;

use crate::support::{Sandbox, until};

#[tokio::test]
async fn completion_follows_new_moved_and_ignored_files() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let route = format!("/v1/files?workspace={}&q=cart", sandbox.project.display());
    let offers = async |expected| until("the matches", async || api.get(&route).await.json["items"] == expected).await;
    sandbox.write("shop/cart.lua", "");
    offers(json!(["shop/cart.lua"])).await;
    sandbox.write("old/shop/cart.lua", "");
    offers(json!(["shop/cart.lua", "old/shop/cart.lua"])).await;
    fs::rename(sandbox.project.join("shop"), sandbox.project.join("store")).unwrap();
    sandbox.write(".gitignore", "old/\n");
    offers(json!(["store/cart.lua"])).await;

    (0..60).for_each(|number| drop(sandbox.write(format!("many/cart{number}.lua"), "")));
    until("50 matches", async || api.get(&route).await.json["items"].as_array().unwrap().len() == 50).await;
}

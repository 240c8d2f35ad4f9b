//! `vantage lsp`, through a scripted editor, Neovim's own client and Helix.

pub mod client;
mod edits;
mod neovim;
mod peers;
mod runs;
mod showing;

use crate::daemon::explain::CART;
use crate::daemon::review::{review, submitting, with_fault, wrong_sign};
use crate::support::{Sandbox, assert_has};
use client::Client;

const FINDING: &str = "4: Wrong sign";

/// A project with one finding, on line 4 of `cart.lua`. Its fix gives `CART`.
async fn reviewed() -> Sandbox {
    let sandbox = with_fault().await;
    add_finding(&sandbox).await;
    sandbox
}

async fn add_finding(sandbox: &Sandbox) {
    sandbox.configure_more("[review]\nverify = false");
    assert_has(review(sandbox, &[], [submitting(&[wrong_sign()])]).await.stdout, "Wrong sign");
}

fn faulty() -> String {
    CART.replace("sum + ", "sum - ")
}

/// Opens `cart.lua`, which has `CART`, and returns its URI.
async fn with_cart() -> (Sandbox, Client, String) {
    let sandbox = Sandbox::new().await;
    let mut client = Client::start(&sandbox).await;
    let uri = client.open(sandbox.write("cart.lua", CART)).await;
    (sandbox, client, uri)
}

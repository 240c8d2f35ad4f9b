//! Secrets are masked by their value. Every secret here is made up, and is put together at run time.

mod allowing;
mod editing;
mod files;
mod outside_agents;
mod routes;
mod withholding;

use crate::support::Sandbox;

/// Returns letters and digits that look random.
pub fn random(seed: u64, length: usize) -> String {
    let alphabet = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    let states = std::iter::successors(Some(seed), |it| Some(it.wrapping_mul(6364136223846793005).wrapping_add(1)));
    states.skip(2).take(length).map(|state| char::from(alphabet[(state >> 33) as usize % 62])).collect()
}

/// A value that only its place in a secret file marks as a secret.
pub fn password() -> String {
    random(1, 24)
}

pub fn token() -> String {
    format!("ghp_{}", random(2, 36))
}

pub fn private_key() -> String {
    let marker = |word: &str| format!("-----{word} RSA PRIVATE {}-----\n", "KEY");
    marker("BEGIN") + &(10..16).map(|seed| random(seed, 64) + "\n").collect::<String>() + &marker("END")
}

/// A project whose `.env` has `password()`. Commands run outside the sandbox, which would hide that file.
pub async fn with_env_file(more_settings: &str) -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(&format!("[shell]\nsandbox = false\n{more_settings}"));
    sandbox.write(".env", format!("PORT=3000\nDB_PASSWORD={}\n", password()));
    sandbox
}

/// Returns the placeholders in the text, in order.
pub fn placeholders(text: &str) -> Vec<String> {
    text.match_indices("[secret:").map(|(start, _)| text[start..].split_inclusive(']').next().unwrap().into()).collect()
}

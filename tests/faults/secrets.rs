//! A key that a provider echoes goes no further.

use crate::support::provider::Turn;
use crate::support::{BINARY, Output, Sandbox, assert_has, assert_lacks};

const KEY: &str = "sk-one-that-comes-back-0123456789";

#[tokio::test]
async fn an_echoed_key_is_in_no_error_log_or_database() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("api_key_env = 'LOCAL_KEY'");
    let echo = format!("Rejected {KEY} outright");
    for turn in [Turn::error(401, &echo), Turn::raw_error(403, &format!("<p>{echo}</p>")), Turn::error(400, &echo)] {
        sandbox.provider.script([turn]);
        let mut ask = sandbox.command(BINARY);
        let output = Output::of(ask.env("LOCAL_KEY", KEY).env("VANTAGE_LOG", "trace").args(["ask", "Hi"])).await;
        assert_eq!(output.code, Some(1));
        assert_lacks(format!("{output:?}"), KEY);
    }
    assert_has(sandbox.written(), "outright");
    assert_lacks(sandbox.written(), KEY);
}

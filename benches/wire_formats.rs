//! The same conversation in each wire format. The times include the scripted provider's, so compare the CPU column.

use serde_json::json;

use super::harness::{Via, compare};
use super::parrot::ENDLESS_WINDOW;
use super::samples::{code, deltas, markdown, text};
use crate::daemon::wire::{FORMATS, KEY, name, table};
use crate::support::provider::Turn;

#[tokio::test]
#[ignore = "a benchmark"]
async fn five_wire_formats() {
    compare(1000, "lines, in each wire format", async |bench| {
        let sandbox = &bench.sandbox;
        let answer = deltas(&text(0..bench.size, markdown));
        let files: Vec<_> = (0..bench.size / 200).map(|number| format!("code{number}.lua")).collect();
        files.iter().for_each(|file| drop(sandbox.write(file, text(0..200, code))));
        let request = json!({ "prompt": "Go", "env": { "HOME": sandbox.home, "SCRIPTED_KEY": KEY } });
        for format in FORMATS {
            let provider = table(format, &sandbox.provider.url());
            sandbox.configure(&format!("model = '{}/test'\n{provider}{ENDLESS_WINDOW}", name(format)));
            let run = async || bench.run(request.clone()).await;
            let write = async || sandbox.provider.script([Turn::deltas(answer.clone())]);
            bench.cycle(&format!("{format:?}: an answer, at once"), Via::Http, write, run).await;
            let reads = || files.iter().map(|file| Turn::call("read", json!({ "path": file })));
            let read = async || sandbox.provider.script(reads().chain([Turn::text("Done.")]));
            bench.cycle(&format!("{format:?}: a `read` step for every 200"), Via::Http, read, run).await;
        }
    })
    .await;
}

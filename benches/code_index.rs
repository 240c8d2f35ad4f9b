//! The code index, in a project of many lines and in one of many files.

use std::cell::Cell;
use std::time::Instant;

use reqwest::Method;
use serde_json::json;

use super::clients::send;
use super::harness::{Bench, Via, compare};
use crate::support::assert_has;
use crate::support::provider::Turn;

const FUNCTION_LINES: usize = 10;
const SYLLABLES: [&str; 16] =
    ["ba", "con", "de", "fer", "gi", "hal", "ko", "lum", "mi", "nor", "pa", "rek", "su", "tor", "va", "zil"];

/// Makes up Lua code. As in real code, a few words are everywhere and most words are rare.
struct Writer(u64);

impl Writer {
    fn word(&mut self) -> String {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let rank = 20_000_f64.powf((self.0 >> 40) as f64 / f64::from(1 << 24)) as usize;
        let digits = std::iter::successors(Some(rank), |rest| Some(rest / 16).filter(|rest| *rest > 0));
        digits.map(|digit| SYLLABLES[digit % 16]).collect()
    }

    fn words(&mut self, count: usize, separator: &str) -> String {
        (0..count).map(|_| self.word()).collect::<Vec<_>>().join(separator)
    }

    fn function(&mut self) -> String {
        let [name, callee] = [3, 2].map(|count| self.words(count, "_"));
        let [first, second, result, field] = [(); 4].map(|()| self.word());
        let comment = self.words(7, " ");
        format!(
            "-- {comment}.\nfunction M.{name}({first}, {second})\n  local {result} = M.{callee}({first}.{field}, 1)\n  \
             if not {result} or #{second} == 0 then\n    return nil, \"no {field}\"\n  end\n  \
             table.insert({second}, {{ {field} = {result} }})\n  return {result}\nend\n\n"
        )
    }
}

fn path(number: usize) -> String {
    format!("part{}/module{}/{}{number}.lua", number / 1000, number / 20 % 50, Writer(number as u64).word())
}

fn plant(bench: &Bench, files: usize, lines: usize) -> Vec<String> {
    let mut writer = Writer(1);
    let texts: Vec<String> =
        (0..files).map(|_| (0..lines / FUNCTION_LINES).map(|_| writer.function()).collect()).collect();
    texts.iter().enumerate().for_each(|(number, text)| drop(bench.sandbox.write(path(number), text)));
    texts
}

/// The time in ms that tree-sitter takes on all cores. Cargo.toml has it optimised in the test build too.
fn time_parser_alone(texts: &[String]) -> f64 {
    let began = Instant::now();
    std::thread::scope(|scope| {
        for share in texts.chunks(texts.len().div_ceil(std::thread::available_parallelism().unwrap().get())) {
            scope.spawn(move || {
                let mut parser = tree_sitter::Parser::new();
                parser.set_language(&tree_sitter_lua::LANGUAGE.into()).unwrap();
                share.iter().for_each(|text| drop(parser.parse(text, None).unwrap()));
            });
        }
    });
    began.elapsed().as_secs_f64() * 1000.0
}

async fn search(bench: &Bench, query: &str, expected: &str) {
    let body = json!({ "q": query }).to_string();
    assert_has(send(&bench.api, Method::POST, &bench.here("/v1/code/search"), body).await, expected);
}

async fn time_queries(bench: &Bench, first_file: &str) {
    let name = first_file.split_once("function M.").unwrap().1.split('(').next().unwrap();
    let question = Writer(2).words(6, " ");
    let report = format!("{question}\n{}\n```\n{}```", Writer(3).words(200, " "), Writer(4).function());
    for (what, query) in
        [("search, a name", name), ("search, a question", &question), ("search, a bug report", &report)]
    {
        bench.time(what, Via::Http, async || search(bench, query, ".lua").await).await;
    }
    bench.time("search, a question", Via::Cli, async || bench.cli(&["search", &question]).await).await;
    let symbols = bench.here(&format!("/v1/code/symbols?name={name}"));
    bench.time("definitions and references", Via::Http, async || bench.get(&symbols).await).await;

    let saves = Cell::new(0);
    let save = async || {
        saves.set(saves.get() + 1);
        bench.sandbox.write(path(0), format!("{first_file}function saved{}() end\n", saves.get()));
    };
    let find = async || search(bench, &format!("saved{}", saves.get()), &path(0)).await;
    bench.cycle("find a file that was just saved", Via::Http, save, find).await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn index_of_many_lines() {
    compare(100_000, "lines in the code index", async |bench| {
        let texts = plant(bench, bench.size / 400, 400);
        let parser_ms = time_parser_alone(&texts);
        let megabytes = bench.daemon().megabytes();
        bench.once("first search, which builds the index", Via::Http, search(bench, "insert", ".lua")).await;
        bench.note("times tree-sitter alone", bench.last_time() / parser_ms);
        bench.note("MB more", bench.daemon().megabytes() - megabytes);
        time_queries(bench, &texts[0]).await;

        bench.sandbox.vantage(&["stop"]).await;
        bench.sandbox.daemon().await;
        bench.once("first search after a restart", Via::Http, search(bench, "insert", ".lua")).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn index_of_many_files() {
    compare(10_000, "files in the code index", async |bench| {
        let texts = plant(bench, bench.size, 30);
        bench.once("first search, which builds the index", Via::Http, search(bench, "insert", ".lua")).await;
        time_queries(bench, &texts[0]).await;
        let grep = async || {
            bench.sandbox.provider.script([Turn::call("grep", json!({ "pattern": "absent" })), Turn::text("Done.")]);
        };
        bench
            .cycle("for comparison, `grep` with ripgrep's engine", Via::Http, grep, async || {
                bench.ask(Via::Http, "Look").await
            })
            .await;
    })
    .await;
}

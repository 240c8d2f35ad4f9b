//! Runs a scenario at two sizes, and prints a line of a Markdown table for each thing that it timed.

use std::cell::RefCell;
use std::fmt::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;

use super::usage::Process;
use crate::neovim::editor::Editor;
use crate::support::{Api, Sandbox};

/// Work is repeated until it has taken this long, since Linux counts CPU time in steps of 10 ms.
const BUDGET: Duration = Duration::from_millis(250);
const LEAST_REPEATS: usize = 3;
const MOST_REPEATS: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Via {
    Http,
    Cli,
    Neovim,
    Terminal,
    Lsp,
}

pub const EVERY_INTERFACE: [Via; 3] = [Via::Http, Via::Cli, Via::Neovim];

pub struct Bench {
    pub size: usize,
    /// Dropped before the sandbox, or it would start a new daemon there.
    editor: OnceCell<(Editor, Process)>,
    pub sandbox: Sandbox,
    pub api: Api,
    /// The `VANTAGE_HOME` of the daemon that is measured.
    pub state: RefCell<PathBuf>,
    rows: RefCell<Vec<Row>>,
}

struct Row {
    what: String,
    via: Via,
    /// The median.
    ms: f64,
    /// The mean, of the daemon, its children and its clients.
    cpu_ms: f64,
    daemon_mb: f64,
    notes: Vec<(&'static str, f64)>,
}

pub async fn compare(usual: usize, unit: &str, scenario: impl AsyncFn(&Bench)) {
    compare_sizes([usual, usual * 10], unit, scenario).await;
}

pub async fn compare_sizes(sizes: [usize; 2], unit: &str, scenario: impl AsyncFn(&Bench)) {
    let rows_at = async |size| {
        let sandbox = Sandbox::new().await;
        let (api, state) = (sandbox.daemon().await, sandbox.state.clone().into());
        let bench = Bench { size, sandbox, api, state, editor: OnceCell::new(), rows: RefCell::default() };
        scenario(&bench).await;
        bench.rows.take()
    };
    let mut table = format!("\n| **{} → {} {unit}** | | | | | |\n", sizes[0], sizes[1]);
    for (small, large) in rows_at(sizes[0]).await.iter().zip(&rows_at(sizes[1]).await) {
        let via = match small.via {
            Via::Http => "HTTP",
            Via::Cli => "CLI",
            Via::Terminal => "Terminal",
            Via::Neovim => "Neovim",
            Via::Lsp => "LSP",
        };
        let (time, cpu) = (growth(small.ms, large.ms), growth(small.cpu_ms, large.cpu_ms));
        let memory = pair(small.daemon_mb, large.daemon_mb);
        let notes = small.notes.iter().zip(&large.notes).map(|((name, a), (_, b))| format!("{name} {}", pair(*a, *b)));
        let notes = notes.collect::<Vec<_>>().join("; ");
        writeln!(table, "| {} | {via} | {time} | {cpu} | {memory} | {notes} |", small.what).unwrap();
    }
    print!("{table}");
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn pair(small: f64, large: f64) -> String {
    let digits = |value: f64| usize::from(value < 10.0 && value.fract() != 0.0);
    format!("{small:.*} → {large:.*}", digits(small), digits(large))
}

fn growth(small: f64, large: f64) -> String {
    let ratio = if small > 0.0 { format!(" (×{:.1})", large / small) } else { String::new() };
    pair(small, large) + &ratio
}

impl Bench {
    /// A Neovim with `probe.lua` as `B`. It starts at the first call.
    pub async fn editor(&self) -> &Editor {
        let start = async || {
            let editor = Editor::sized(&self.sandbox, 160, 50).await;
            editor.lua("B = dofile(vim.env.PLUGIN .. '/benches/probe.lua')").await;
            let process = Process::new(editor.eval("vim.uv.os_getpid()").await);
            (editor, process)
        };
        &self.editor.get_or_init(start).await.0
    }

    pub fn daemon(&self) -> Process {
        Process::new(std::fs::read_to_string(self.state.borrow().join("daemon.lock")).unwrap())
    }

    pub async fn time(&self, what: &str, via: Via, work: impl AsyncFn()) {
        self.cycle(what, via, async || (), work).await;
    }

    /// `prepare` comes before each repeat, and is not measured.
    pub async fn cycle(&self, what: &str, via: Via, prepare: impl AsyncFn(), work: impl AsyncFn()) {
        let (began, mut samples) = (Instant::now(), Vec::new());
        while samples.len() < LEAST_REPEATS || (samples.len() < MOST_REPEATS && began.elapsed() < BUDGET) {
            prepare().await;
            samples.push(self.sample(via, work()).await);
        }
        self.record(what, via, &samples);
    }

    /// Times two variants of the same work in turns, so that a growing conversation or a busy machine slows both alike.
    /// `prepare` and `work` get the number of the variant. Returns the median of how many ms longer the second one took.
    pub async fn alternate(&self, what: [&str; 2], prepare: impl AsyncFn(usize), work: impl AsyncFn(usize)) -> f64 {
        let mut samples = [Vec::new(), Vec::new()];
        for variant in [0, 1].repeat(MOST_REPEATS) {
            prepare(variant).await;
            samples[variant].push(self.sample(Via::Http, work(variant)).await);
        }
        self.record(what[0], Via::Http, &samples[0]);
        self.record(what[1], Via::Http, &samples[1]);
        median(samples[0].iter().zip(&samples[1]).map(|(first, second)| second[0] - first[0]).collect())
    }

    /// For work that is long, or cannot be repeated.
    pub async fn once(&self, what: &str, via: Via, work: impl Future<Output = ()>) {
        self.record(what, via, &[self.sample(via, work).await]);
    }

    /// The median time of the last row, in ms.
    pub fn last_time(&self) -> f64 {
        self.rows.borrow().last().unwrap().ms
    }

    /// Adds a figure to the last row.
    pub fn note(&self, name: &'static str, value: f64) {
        self.rows.borrow_mut().last_mut().unwrap().notes.push((name, value));
    }

    /// Time, CPU time, and Neovim's longest turn.
    async fn sample(&self, via: Via, work: impl Future<Output = ()>) -> [f64; 3] {
        let cpu_ms = || self.daemon().cpu_ms() + Process::new("self").children_cpu_ms();
        let turn = async || match via {
            Via::Neovim => self.editor().await.eval("B.longest_turn()").await.as_f64().unwrap(),
            _ => 0.0,
        };
        turn().await;
        let (cpu_before, began) = (cpu_ms(), Instant::now());
        work.await;
        [began.elapsed().as_secs_f64() * 1000.0, cpu_ms() - cpu_before, turn().await]
    }

    fn record(&self, what: &str, via: Via, samples: &[[f64; 3]]) {
        let median = |column: usize| median(samples.iter().map(|sample| sample[column]).collect());
        let cpu_ms = samples.iter().map(|sample| sample[1]).sum::<f64>() / samples.len() as f64;
        let editor = self.editor.get().filter(|_| via == Via::Neovim);
        let notes = editor.map(|(_, process)| vec![("turn", median(2)), ("MB", process.megabytes())]);
        let (daemon_mb, notes) = (self.daemon().megabytes(), notes.unwrap_or_default());
        self.rows.borrow_mut().push(Row { what: what.into(), via, ms: median(0), cpu_ms, daemon_mb, notes });
    }
}

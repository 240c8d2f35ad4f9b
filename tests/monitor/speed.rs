//! A benchmark: `cargo test --workspace --test suite monitor::speed -- --ignored --nocapture`.

use std::fs;
use std::time::{Duration, Instant, SystemTime};

use tokio::time::sleep;

use super::{commit, monitoring};
use crate::support::Sandbox;

const WRITES: usize = 30;
const IDLE: Duration = Duration::from_secs(3);
/// Notes the time at which a write is on the screen.
const ON_SCREEN: &str = "vim.api.nvim_set_decoration_provider(vim.api.nvim_create_namespace(''), { on_end = function()
    local seconds, microseconds = vim.uv.gettimeofday()
    Drawn[vim.fn.getline('.')] = Drawn[vim.fn.getline('.')] or seconds + microseconds / 1e6
end })";

#[tokio::test]
#[ignore = "a benchmark"]
async fn from_a_write_to_the_screen() {
    for files in [100, 50_000] {
        let sandbox = Sandbox::new().await;
        let name = |number: usize| format!("d{}/f{number}.txt", number / 25);
        (0..files).for_each(|number| drop(sandbox.write(name(number), "text\n")));
        // Git reads again every file that is as new as its index.
        sleep(Duration::from_secs(1)).await;
        commit(&sandbox).await;
        let began = Instant::now();
        let editor = monitoring(&sandbox, "").await;
        let start = began.elapsed();
        editor.lua(&format!("Drawn = {{}}; {ON_SCREEN}")).await;

        let mut delays = Vec::new();
        for write in 0..WRITES {
            let written = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
            sandbox.write(name(write * files / WRITES), format!("text\nwrite {write}\n"));
            sleep(Duration::from_millis(150)).await;
            editor.until(&format!("Drawn['write {write}']")).await;
            delays.push(editor.eval(&format!("Drawn['write {write}'] - {written}")).await.as_f64().unwrap() * 1000.0);
        }
        delays.sort_by(f64::total_cmp);
        let (median, worst) = (delays[WRITES / 2], delays[WRITES - 1]);
        println!(
            "{files} files: started in {start:.0?}; on screen after {median:.1} ms (median), {worst:.1} ms (worst)"
        );

        if let Some(before) = ticks(&sandbox) {
            sleep(IDLE).await;
            println!("  idle for {IDLE:?}: {} CPU ticks, children included", ticks(&sandbox).unwrap() - before);
        }
    }
}

/// The daemon's user and system time, and its children's. Linux only.
fn ticks(sandbox: &Sandbox) -> Option<u64> {
    let pid = fs::read_to_string(sandbox.state.join("daemon.lock")).ok()?;
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.trim())).ok()?;
    stat.split(' ').skip(13).take(4).map(|field| field.parse::<u64>().ok()).sum()
}

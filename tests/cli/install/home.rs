//! The XDG folders: logouts, and hosts that share them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Command;

use super::checkout::succeed;
use crate::support::provider::Turn;
use crate::support::{BINARY, Output, Sandbox, assert_has, assert_lacks, until};

/// Its data folder is the sandbox's, which so ends the first host's daemon.
struct Home {
    sandbox: Sandbox,
    runtime: PathBuf,
}

impl Home {
    async fn new() -> Self {
        let sandbox = Sandbox::new().await;
        for folder in [".config", ".local/share"].map(|folder| sandbox.home.join(folder)) {
            fs::create_dir_all(&folder).unwrap();
            symlink(&sandbox.state, folder.join("vantage")).unwrap();
        }
        sandbox.provider.improvise(|_| Some(Turn::text("Hello.")));
        Self { runtime: sandbox.home.join("run"), sandbox }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(BINARY);
        command.env_remove("VANTAGE_HOME").env("XDG_RUNTIME_DIR", &self.runtime).args(arguments);
        command
    }

    async fn vantage(&self, arguments: &[&str]) -> String {
        succeed(&mut self.command(arguments)).await
    }

    fn pid(&self) -> i32 {
        fs::read_to_string(self.sandbox.state.join("daemon.lock")).unwrap().trim().parse().unwrap()
    }

    /// From now on, what is in the usual folders is another host's.
    fn move_to_another_host(&self) {
        fs::write(self.sandbox.state.join("host"), "elsewhere\nanother-boot\n").unwrap();
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        let _ = self.command(&["stop"]).as_std_mut().output();
    }
}

#[tokio::test]
async fn a_run_outlives_a_logout_and_its_daemon_is_found_again() {
    let home = Home::new().await;
    let (turn, feed) = Turn::live();
    home.sandbox.provider.improvise(|_| None);
    home.sandbox.provider.script([turn]);
    let socket = home.vantage(&["start"]).await;
    let asking = home.command(&["ask", "Hi"]).spawn().unwrap();
    feed.send("Before, ");
    home.sandbox.until_stored("Before,").await;

    let pid = home.pid();
    kill_process(Pid::from_raw(pid).unwrap(), Signal::HUP).unwrap();
    fs::remove_dir_all(&home.runtime).unwrap();
    assert_has(home.vantage(&["status"]).await, &format!("pid {pid}.\nactive runs: 1\nsocket: {socket}"));

    // As for a user who may not make the folder again.
    fs::remove_dir_all(&home.runtime).unwrap();
    fs::write(&home.runtime, "").unwrap();
    assert_has(home.vantage(&["start"]).await, ".local/state/vantage/daemon.sock");

    feed.send("and after.");
    feed.finish();
    assert_eq!((&*Output::wait(asking).await.stdout, home.pid()), ("Before, and after.\n", pid));
}

#[tokio::test]
async fn clients_with_and_without_a_runtime_folder_share_one_daemon() {
    let home = Home::new().await;
    let without = async || succeed(home.command(&["start"]).env_remove("XDG_RUNTIME_DIR")).await;
    assert_eq!(home.vantage(&["start"]).await, without().await);
    home.vantage(&["stop"]).await;
    assert_eq!(without().await, home.vantage(&["start"]).await);
}

#[tokio::test]
async fn a_socket_that_is_removed_from_vantage_home_is_made_again() {
    let sandbox = Sandbox::new().await;
    let pid = sandbox.daemon().await.get("/v1/health").await.json["pid"].clone();
    fs::remove_file(sandbox.socket()).unwrap();
    assert_eq!(sandbox.daemon().await.get("/v1/health").await.json["pid"], pid);
}

#[tokio::test]
async fn a_second_host_keeps_apart_for_good_and_leaves_the_first_its_conversations() {
    let home = Home::new().await;
    home.vantage(&["ask", "On the first"]).await;
    let (first, pid) = (home.vantage(&["start"]).await, home.pid());
    home.move_to_another_host();

    home.vantage(&["ask", "On the second"]).await;
    assert_ne!(home.vantage(&["start"]).await, first);
    assert_lacks(home.vantage(&["sessions"]).await, "On the first");
    assert_has(home.vantage(&["doctor"]).await, "shared with elsewhere");
    home.vantage(&["stop"]).await;
    assert_eq!(home.pid(), pid);
    home.sandbox.kill_daemon().await;
    assert_has(home.vantage(&["sessions"]).await, "On the second");

    // The doctor's remedy.
    home.vantage(&["stop"]).await;
    fs::remove_file(home.sandbox.state.join("host")).unwrap();
    assert_has(home.vantage(&["sessions"]).await, "On the first");
}

#[tokio::test]
async fn a_new_name_is_another_host_only_in_a_home_that_is_known_to_be_shared() {
    let home = Home::new().await;
    home.vantage(&["ask", "Under the old name"]).await;
    home.vantage(&["stop"]).await;
    home.move_to_another_host();
    assert_has(home.vantage(&["sessions"]).await, "Under the old name");

    home.vantage(&["stop"]).await;
    home.move_to_another_host();
    fs::create_dir(home.sandbox.state.join("hosts")).unwrap();
    assert_lacks(home.vantage(&["sessions"]).await, "Under the old name");
}

#[tokio::test]
async fn a_daemon_under_nohup_outlives_its_terminal() {
    let sandbox = Sandbox::new().await;
    let served = sandbox.command("nohup").args([BINARY, "serve"]).spawn().unwrap();
    until("the daemon", async || sandbox.socket().exists()).await;
    let pid = served.id().unwrap();
    kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::HUP).unwrap();
    assert_eq!(sandbox.daemon().await.get("/v1/health").await.json["pid"], pid);
}

//! Archives, and `build.lua`.

use std::fs;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};

use super::checkout::{Checkout, VERSION, succeed};
use crate::support::provider::Turn;
use crate::support::{Output, assert_has, assert_lacks};

async fn build(checkout: &Checkout) -> Output {
    Output::of(checkout.command("nvim").args(["--clean", "-l"]).arg(checkout.clone.join("build.lua"))).await
}

async fn assert_builds(checkout: &Checkout, origin: &str, said: &str) {
    let output = build(checkout).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    assert_has(&output.stderr, said);
    assert_eq!(checkout.origin_of_program(), origin);
    assert_eq!(fs::read_dir(checkout.clone.join("target")).unwrap().count(), 1, "scratch files are left");
}

#[tokio::test]
async fn a_release_is_taken_only_for_exactly_its_checkout_and_with_its_checksum() {
    let checkout = Checkout::new().await;
    assert_builds(&checkout, "compiled", "No release of this commit").await;

    let archive = checkout.release().await;
    assert_builds(&checkout, "released", &format!("Installed vantage {VERSION}")).await;

    fs::write(checkout.clone.join("README.md"), "Mine.").unwrap();
    assert_builds(&checkout, "compiled", "not an unchanged git checkout").await;
    checkout.git(&["restore", "."]).await;

    // Zeros at its end leave it an archive that unpacks.
    let whole = fs::read(&archive).unwrap();
    fs::write(&archive, [&whole[..], &[0; 512]].concat()).unwrap();
    assert_builds(&checkout, "compiled", "does not match its checksum").await;
    fs::write(&archive, whole).unwrap();
    assert_builds(&checkout, "released", "Downloading").await;

    checkout.update().await;
    assert_builds(&checkout, "compiled", "No release of this commit").await;
}

#[tokio::test]
async fn a_release_is_looked_for_on_the_remotes_site() {
    let checkout = Checkout::new().await;
    checkout.script("curl", "for url; do :; done; echo \"<$url\" >&2; exit 22");
    for remote in [
        "https://git.test/me/vantage",
        "https://me:secret@git.test/me/vantage.git/",
        "git@git.test:me/vantage.git",
        "ssh://git@git.test:2222/me/vantage.git",
    ] {
        checkout.git(&["remote", "set-url", "origin", remote]).await;
        let said = build(&checkout).await.stderr;
        assert_has(&said, &format!("<https://git.test/me/vantage/releases/download/v{VERSION}/vantage-{VERSION}-"));
        assert_lacks(&said, "secret");
    }
}

#[tokio::test]
async fn in_a_coroutine_it_yields_its_progress_and_raises_a_failure() {
    let checkout = Checkout::new().await;
    checkout.script("cargo", r"printf '    Building [=> ] 1/2\rerror: linker not found\n' >&2; exit 101");
    let driver = "local build, alive, said = coroutine.create(loadfile(vim.env.BUILD)), true
        while alive do
          vim.wait(1)
          alive, said = coroutine.resume(build)
          io.write(type(said) == 'table' and said.level .. ' ' .. said.msg .. '\\n' or said or '')
        end";
    let mut nvim = checkout.command("nvim");
    nvim.env("BUILD", checkout.clone.join("build.lua")).args(["--clean", "-l", "-"]);
    let said = Output::piping(driver.as_bytes(), &mut nvim).await.stdout;
    assert_has(&said, "\n0 Building [=> ] 1/2\n");
    assert_has(&said, "\n2 error: linker not found\nCould not install");
    assert!(!checkout.program().exists());
}

#[tokio::test]
async fn an_archive_that_is_unpacked_as_the_manual_says_serves_neovim_and_the_shell() {
    let checkout = Checkout::new().await;
    let (archive, local) = (checkout.release().await, checkout.sandbox.home.join(".local"));
    let mut blocks =
        include_str!("../../../docs/guide/install.md").split("```sh\n").map(|rest| rest.split("```").next().unwrap());
    let mut steps = blocks.find(|block| block.contains("tar -x")).unwrap().to_owned();
    if cfg!(target_os = "macos") {
        steps = steps.replace("sha256sum", "shasum -a 256");
    }
    fs::DirBuilder::new().recursive(true).mode(0o700).create(local.join("share")).unwrap();
    succeed(checkout.command("sh").current_dir(archive.parent().unwrap()).args(["-ec", &steps])).await;
    assert_eq!(local.join("share").metadata().unwrap().mode() & 0o777, 0o700);

    checkout.sandbox.provider.script([Turn::text("From the archive.")]);
    let explain = "lua require('vantage').explain({ callback = function(err, result)
        io.write(vim.inspect({ err, result })); vim.cmd('qall!') end })";
    let mut nvim = checkout.command("nvim");
    nvim.args(["--headless", "LICENSE", "-c", "help :VantageInstall | close", "-c", explain]);
    let output = Output::of(&mut nvim).await;
    assert_has(&output.stdout, "From the archive.");
    assert_lacks(&output.stderr, "E149");

    let complete = ". share/bash-completion/completions/vantage
        COMP_WORDS=(vantage doc) COMP_CWORD=1; _vantage vantage doc vantage; echo $COMPREPLY";
    assert_eq!(succeed(checkout.command("bash").current_dir(&local).args(["-c", complete])).await, "doctor\n");
    assert_has(fs::read_to_string(local.join("share/man/man1/vantage-ask.1")).unwrap(), r"\-\-session");
}

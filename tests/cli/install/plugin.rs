//! How the plugin comes by its program.

use std::fs;

use super::checkout::{Checkout, VERSION};
use crate::support::provider::Turn;
use crate::support::{BINARY, Output, assert_has, assert_lacks};

/// Asks for an explanation in a new Neovim, and gives all that the user is told once that holds `awaited`.
async fn explain(checkout: &Checkout, awaited: &str) -> String {
    checkout.sandbox.provider.script([Turn::text("Explained.")]);
    let script = "vim.opt.runtimepath:prepend(vim.env.PLUGIN)
        local told = ''
        vim.notify = function(text) told = told .. text .. '\\n' end
        vim.cmd.edit('LICENSE')
        require('vantage').explain({ callback = function(err, result) vim.notify(err or vim.inspect(result)) end })
        vim.wait(25000, function() return told:find(vim.env.AWAITED, 1, true) ~= nil end)
        io.write(told)";
    let mut nvim = checkout.command("nvim");
    nvim.env("PLUGIN", &checkout.clone).env("AWAITED", awaited).args(["--clean", "-n", "-l", "-"]);
    let told = Output::piping(script.as_bytes(), &mut nvim).await.stdout;
    assert_has(&told, awaited);
    told
}

#[tokio::test]
async fn first_use_installs_the_program_and_so_does_first_use_after_an_update() {
    let checkout = Checkout::new().await;
    checkout.release().await;
    assert_lacks(explain(&checkout, "Explained.").await, "Vantage:");
    assert_eq!(checkout.origin_of_program(), "released");

    let cargo = fs::read(checkout.bin.join("cargo")).unwrap();
    checkout.script("cargo", "echo 'error: no linker'; exit 1");
    checkout.update().await;
    assert_has(explain(&checkout, "Explained.").await, "Using the program from before the update");

    fs::write(checkout.bin.join("cargo"), cargo).unwrap();
    explain(&checkout, "Explained.").await;
    assert_eq!(checkout.origin_of_program(), "compiled");

    checkout.script("cargo", "exit 1");
    assert_lacks(explain(&checkout, "Explained.").await, "Vantage:");
}

#[tokio::test]
async fn a_failed_install_says_why_and_how_to_try_again() {
    let checkout = Checkout::new().await;
    checkout.script("cargo", "echo 'error: no linker'; exit 1");
    assert_has(explain(&checkout, "error: no linker").await, ":VantageInstall");
}

#[tokio::test]
async fn a_program_on_path_is_used_and_one_of_another_version_names_the_remedy() {
    let checkout = Checkout::new().await;
    checkout.script("vantage", &format!("exec '{BINARY}' \"$@\""));
    assert_lacks(explain(&checkout, "Explained.").await, "Vantage:");
    assert!(!checkout.program().exists());

    let file = checkout.clone.join("lua/vantage/install/version.lua");
    let source = fs::read_to_string(&file).unwrap();
    assert_has(&source, &format!("M.PLUGIN = \"{VERSION}\""));
    for (plugin, remedy) in [("99.0.0", "Run `:VantageInstall`"), ("0.0.1", "Update the plugin")] {
        fs::write(&file, source.replace(VERSION, plugin)).unwrap();
        explain(&checkout, &format!("The plugin is version {plugin}, but `vantage` is {VERSION}. {remedy}")).await;
    }
}

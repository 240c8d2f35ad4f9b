//! The make targets' downloads of tools.

use std::fs;

use serde_json::json;

use super::checkout::{Checkout, succeed};
use crate::support::{Output, assert_has};

#[tokio::test]
async fn a_tool_is_installed_only_if_its_archive_has_the_published_checksum() {
    let checkout = Checkout::new().await;
    let sandbox = &checkout.sandbox;
    let run = async |script: &str| {
        let mut bash = checkout.command("bash");
        bash.env("GITHUB_MIRROR", format!("file://{}/mirror", sandbox.home.display()));
        bash.env("GITHUB_API_URL", format!("file://{}/api", sandbox.home.display()));
        Output::of(bash.arg("-c").arg(format!(". scripts/lib/prelude.sh; . scripts/lib/releases.sh; {script}"))).await
    };
    let archive = sandbox.home.join("mirror").join(run("release_asset ruff 1.0").await.stdout.trim());
    fs::create_dir_all(archive.parent().unwrap()).unwrap();
    let pack = async |text: &str| {
        sandbox.write("ruff", text);
        succeed(sandbox.command("tar").arg("-czf").arg(&archive).arg("ruff")).await;
    };
    let publish = |digest: Option<String>| {
        let other = json!({ "name": "other.tar.gz", "digest": format!("sha256:{}", "0".repeat(64)) });
        let own = json!({ "name": archive.file_name().unwrap().to_str(), "digest": digest });
        let release = json!({ "name": "1.0", "assets": [other, own, other] });
        sandbox.write(sandbox.home.join("api/repos/astral-sh/ruff/releases/tags/1.0"), release.to_string());
    };
    let install = "install_from_release ruff 1.0 \"$TOOLS/ruff\"";
    let installed = || fs::read_to_string(sandbox.project.join(".tools/ruff/bin/ruff")).ok();

    pack("genuine").await;
    let checksum = run(&format!("checksum '{}'", archive.display())).await.stdout[..64].to_owned();
    publish(None);
    assert_has(run(install).await.stderr, "no checksum is published");
    publish(Some(format!("sha256:{checksum}")));
    assert_eq!((run(install).await.code, installed().as_deref()), (Some(0), Some("genuine")));
    pack("swapped").await;
    assert_has(run(install).await.stderr, "does not match its published checksum");
    assert_eq!(installed(), None);
}

use crate::provider::Turn;
use crate::support::{Output, Sandbox, assert_has};

#[tokio::test]
async fn the_curl_example_works() {
    let blocks = include_str!("../../README.md").split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let example = blocks.into_iter().find(|block| block.contains("curl")).unwrap();
    let sandbox = Sandbox::new().await;
    sandbox.provider.script([Turn::text("A small project.")]);
    let output = Output::of(sandbox.command("sh").args(["-ec", example])).await;
    assert_eq!((output.code, &*output.stderr), (Some(0), ""));
    assert_has(&output.stdout, r#""text":"A small project.""#);
    assert_has(&output.stdout, r#""status":"completed""#);
}

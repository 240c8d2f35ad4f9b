//! Later reviews of the same work, and the reviews that are kept.

use serde_json::json;

use super::*;
use crate::support::{assert_has, assert_has_all, assert_lacks};

#[tokio::test]
async fn a_second_review_sees_what_is_new_and_says_what_became_of_each_finding() {
    let sandbox = with_fault().await;
    sandbox.write("tax.txt", "rate = 120\n");
    sandbox.write("fee.txt", "fee = -1\n");
    let findings = [
        wrong_sign(),
        finding("tax.txt", 1, "rate = 120", "warning", "High rate"),
        finding("fee.txt", 1, "fee = -1", "note", "Negative fee"),
    ];
    let first = review_json(&sandbox, &[], [submitting(&findings)]).await;

    sandbox.write("cart.lua", CART.replace("sum + item.price", "item.price + sum"));
    sandbox.write("refunds.txt", "a negative fee is a refund\n");
    let verdicts = json!({ "findings": [], "earlier": [{ "id": first["findings"][2]["id"], "fixed": true }] });
    let second = review(&sandbox, &[], [Turn::call("submit_review", verdicts)]).await;
    assert_has_all(sent(&sandbox), &["item.price + sum", "+a negative fee", "warning at tax.txt:1: High rate"]);
    assert_lacks(sent(&sandbox), "+rate = 120");
    assert_eq!(second.code, Some(0));
    assert_has_all(
        second.stdout,
        &["] (still open)", "Fixed in cart.lua: Wrong sign", "Fixed in fee.txt", "2 files had not changed"],
    );
    assert_eq!(column(&threads(&sandbox, "finding").await, "status"), json!(["fixed", "open", "fixed"]));

    // With nothing new, the user wants a second opinion.
    let reworded = finding("tax.txt", 1, "rate = 120", "warning", "Over a hundred percent");
    let third = review_json(&sandbox, &[], [submitting(&[reworded])]).await;
    assert_has(sent(&sandbox), "+rate = 120");
    assert_eq!(third["findings"][0]["thread"], first["findings"][1]["thread"]);

    let api = sandbox.daemon().await;
    let list = async |query: &str| {
        column(
            &api.get(&format!("/v1/reviews?workspace={}&{query}", sandbox.project.display())).await.json["items"],
            "id",
        )
    };
    let all = list("").await;
    assert_eq!((&all[0], &all[2]), (&third["id"], &first["id"]));
    assert_eq!(list("q=WRONG+sign").await, json!([first["id"]]));
    assert_eq!(list(&format!("limit=1&before={}", all[0].as_str().unwrap())).await, json!([all[1]]));
    let id = first["id"].as_str().unwrap();
    assert_has(review(&sandbox, &["--list", "negative"], []).await.stdout, id);
    assert_has(review(&sandbox, &["--show", id], []).await.stdout, "Fixed in cart.lua");
}

#[tokio::test]
async fn dismissing_one_finding_never_hides_another_on_its_line() {
    let sandbox = with_fault().await;
    let [sign, nil, mut reworded] =
        ["Wrong sign", "Price may be nil", "Subtracts"].map(|title| finding("cart.lua", 4, FAULTY, "error", title));
    let first = review_json(&sandbox, &[], [submitting(&[sign.clone(), nil.clone()])]).await;
    review(&sandbox, &["--dismiss", first["findings"][0]["id"].as_str().unwrap()], []).await;
    assert_eq!(column(&review_json(&sandbox, &["--last"], []).await["findings"], "title"), json!([nil["title"]]));
    reworded["repeats"] = first["findings"][0]["id"].clone();
    for findings in [vec![sign, nil.clone()], vec![nil.clone()], vec![reworded, nil.clone()]] {
        let later = review_json(&sandbox, &[], [submitting(&findings)]).await;
        assert_eq!(column(&later["findings"], "title"), json!([nil["title"]]));
    }
    assert_eq!(column(&threads(&sandbox, "finding").await, "status"), json!(["dismissed", "open"]));
}

#[tokio::test]
async fn an_empty_review_keeps_the_findings_and_a_mended_line_no_longer_fails() {
    let sandbox = with_fault().await;
    let id = review_json(&sandbox, &[], [submitting(&[wrong_sign()])]).await["findings"][0]["id"].take();
    assert_eq!(review(&sandbox, &["--staged"], []).await.code, Some(0));
    assert_eq!(review(&sandbox, &["--last"], []).await.code, Some(1));
    review(&sandbox, &["--fix", id.as_str().unwrap()], []).await;
    let mended = review(&sandbox, &["--last"], []).await;
    assert_eq!(mended.code, Some(0));
    assert_has(mended.stdout, "(changed since the review)");

    // Leaving the branch mends nothing.
    sandbox.git(&["switch", "-qc", "topic"]).await;
    sandbox.write("cart.lua", CART.replace("sum + ", "sum - "));
    commit(&sandbox).await;
    review(&sandbox, &["main..."], [submitting(&[wrong_sign()])]).await;
    sandbox.git(&["switch", "-q", "main"]).await;
    assert_eq!(review(&sandbox, &["--last"], []).await.code, Some(1));
}

#[tokio::test]
async fn a_fix_does_not_go_to_a_twin_of_the_mended_function() {
    let sandbox = with_fault().await;
    let twin = read(&sandbox, "cart.lua").replace("total", "refund");
    let id = review_json(&sandbox, &[], [submitting(&[wrong_sign()])]).await["findings"][0]["id"].take();
    for text in [format!("{CART}\n{twin}"), format!("{twin}\n{CART}")] {
        sandbox.write("cart.lua", &text);
        let output = review(&sandbox, &["--fix", id.as_str().unwrap()], []).await;
        assert_eq!((output.code, read(&sandbox, "cart.lua")), (Some(2), text));
    }
}

fn described(title: &str, description: &str) -> Value {
    let mut finding = finding("cart.lua", 4, FAULTY, "error", title);
    finding["description"] = json!(description);
    finding
}

#[tokio::test]
async fn an_unrelated_finding_on_the_same_line_is_neither_hidden_nor_merged() {
    let sandbox = with_fault().await;
    let sign = described("Wrong sign", "The price is subtracted, so the total is negative.");
    let first = review_json(&sandbox, &[], [submitting(&[sign])]).await;
    review(&sandbox, &["--dismiss", first["findings"][0]["id"].as_str().unwrap()], []).await;
    let mut reworded = described("Totals come out below zero", "Each step subtracts.");
    reworded["repeats"] = first["findings"][0]["id"].clone();
    assert_eq!(review_json(&sandbox, &[], [submitting(&[reworded])]).await["dismissed"], 1);

    let nil = described("Crash on nil", "The call fails when the price is nil.");
    let rounding = described("Rounding", "Cents are lost if the price is a float.");
    for unrelated in [nil, rounding] {
        assert_eq!(review(&sandbox, &[], [submitting(&[unrelated])]).await.code, Some(1));
    }
    let all = threads(&sandbox, "finding").await;
    assert_eq!(column(&all, "title"), json!(["Wrong sign", "Crash on nil", "Rounding"]));
    assert_eq!(column(&all, "status"), json!(["dismissed", "open", "open"]));
}

#[tokio::test]
async fn a_finding_that_the_model_overlooks_stays_open_until_it_is_refuted() {
    let sandbox = with_fault().await;
    review(&sandbox, &[], [submitting(&[wrong_sign()])]).await;
    for arguments in [&[][..], &["--full"]] {
        let again = review(&sandbox, arguments, [submitting(&[])]).await;
        assert_eq!(again.code, Some(1));
        assert_has_all(again.stdout, &["error: Wrong sign", "(still open)"]);
    }
    sandbox.write("cart.lua", CART.replace("sum + ", "sum-"));
    assert_eq!(review(&sandbox, &["--last"], []).await.code, Some(1));
    assert_eq!(review(&sandbox, &[], [submitting(&[])]).await.code, Some(1));

    sandbox.configure_more("[review]");
    sandbox.provider.improvise(|request| {
        request.body["tools"].to_string().contains("submit_verdicts").then(|| {
            let verdict = json!({ "id": id_in(request, "Wrong sign"), "verdict": "refuted", "reason": "A refund." });
            Turn::call("submit_verdicts", json!({ "verdicts": [verdict] }))
        })
    });
    let refuted = review(&sandbox, &[], [submitting(&[])]).await;
    assert_eq!(refuted.code, Some(0));
    assert_has(refuted.stdout, "A refund");
    assert_eq!(column(&threads(&sandbox, "finding").await, "status"), json!(["resolved"]));
}

#[tokio::test]
async fn a_thread_names_its_fix_and_needs_nobody_once_the_fix_is_applied() {
    let sandbox = with_fault().await;
    let mut sign = wrong_sign();
    sign["description"] = json!("A `List<T>` with `a < b`:\n\n```lua\nif a < b then end\n```");
    let finding = review_json(&sandbox, &[], [submitting(&[sign.clone()])]).await["findings"][0].take();
    let [id, thread] = ["id", "thread"].map(|key| finding[key].as_str().unwrap());
    let markdown = review(&sandbox, &["--last", "--format", "markdown"], []).await.stdout;
    assert_has(markdown, sign["description"].as_str().unwrap());
    assert_has(sandbox.vantage(&["threads", "show", thread]).await.stdout, &format!("review --fix {id}"));
    review(&sandbox, &["--fix", id], []).await;
    assert_eq!(threads(&sandbox, "finding").await[0]["group"], "answered");
    assert_has(review(&sandbox, &["--fix", id], []).await.stderr, "has that fix already");
    sandbox.vantage(&["threads", "resolve", thread]).await;
    assert_lacks(review(&sandbox, &["--last"], []).await.stdout, "Fixed");
}

#[tokio::test]
async fn a_dismissal_is_shown_to_the_reviewer_and_hides_nothing_for_a_few_shared_words() {
    let sandbox = with_fault().await;
    let index = described(
        "IndexError on an empty result",
        "If the query matches no rows, indexing the result raises IndexError.",
    );
    let id = review_json(&sandbox, &[], [submitting(&[index])]).await["findings"][0]["id"].take();
    let id = id.as_str().unwrap();
    review(&sandbox, &["--dismiss", id], []).await;
    for other in [
        described("SQL injection", "The name is concatenated into the query, so an attacker can read other rows."),
        described("KeyError on an empty result", "The cache has no entry for this user."),
    ] {
        let output = review(&sandbox, &["--full"], [submitting(std::slice::from_ref(&other))]).await;
        assert_has(output.stdout, other["title"].as_str().unwrap());
        assert_has(sent(&sandbox), &format!("[{id}] at cart.lua:4: IndexError on an empty result"));
    }
}

#[tokio::test]
async fn a_few_shared_words_do_not_give_an_open_findings_thread_to_another_finding() {
    let sandbox = with_fault().await;
    let index = described("IndexError on an empty result", "If the query matches no rows, indexing raises IndexError.");
    let injection = described("SQL injection", "The name goes into the query, so an attacker can read other rows.");
    for finding in [index, injection] {
        review(&sandbox, &["--full"], [submitting(&[finding])]).await;
    }
    assert_eq!(column(&threads(&sandbox, "finding").await, "status"), json!(["open", "open"]));
}

#[tokio::test]
async fn a_finding_is_open_again_when_its_file_comes_back() {
    let sandbox = with_fault().await;
    sandbox.write("tax.txt", "rate = 120\n");
    review(&sandbox, &[], [submitting(&[finding("tax.txt", 1, "rate = 120", "error", "High rate")])]).await;
    fs::remove_file(sandbox.project.join("tax.txt")).unwrap();
    assert_has(review(&sandbox, &["--full"], [submitting(&[])]).await.stdout, "Fixed in tax.txt");
    sandbox.write("tax.txt", "rate = 120\n");
    assert_eq!(review(&sandbox, &[], [submitting(&[])]).await.code, Some(1));
    assert_eq!(column(&threads(&sandbox, "finding").await, "status"), json!(["open"]));
}

#[tokio::test]
async fn staged_changes_take_over_the_open_findings_on_their_text() {
    let sandbox = with_fault().await;
    sandbox.write("caller.txt", "total(items)\n");
    sandbox.git(&["add", "caller.txt"]).await;
    sandbox.git(&["commit", "-qm", "Caller"]).await;
    sandbox.write("notes.txt", "harmless\n");
    sandbox.write("more.txt", "harmless too\n");
    let caller = finding("caller.txt", 1, "total(items)", "error", "Broken caller");
    review(&sandbox, &[], [submitting(&[wrong_sign(), caller])]).await;
    for (file, titles) in
        [("notes.txt", json!([])), ("cart.lua", json!(["Wrong sign"])), (".", json!(["Broken caller", "Wrong sign"]))]
    {
        sandbox.git(&["add", file]).await;
        let staged = review_json(&sandbox, &["--staged"], [submitting(&[])]).await;
        assert_eq!(column(&staged["findings"], "title"), titles, "{file}");
    }
    assert_eq!(review(&sandbox, &[], [submitting(&[])]).await.code, Some(1));
    assert_eq!(column(&threads(&sandbox, "finding").await, "status"), json!(["open", "open"]));
}

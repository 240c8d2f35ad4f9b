//! Every secret here is made up, and is put together at run time.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn filter() -> Filter {
    Filter::new([7; 32])
}

/// Returns letters and digits that look random.
fn random(seed: u64, length: usize) -> String {
    let alphabet = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    let states = std::iter::successors(Some(seed), |it| Some(it.wrapping_mul(6364136223846793005).wrapping_add(1)));
    states.skip(2).take(length).map(|state| char::from(alphabet[(state >> 33) as usize % 62])).collect()
}

fn key_lines() -> Vec<String> {
    let body = (1..=5).map(|seed| random(seed, 64)).chain([random(6, 10) + "=="]);
    let marker = |word: &str| format!("-----{word} RSA PRIVATE {}-----", "KEY");
    [marker("BEGIN")].into_iter().chain(body).chain([marker("END")]).collect()
}

/// Returns the masked text with `#` for each placeholder.
fn shape(filter: &Filter, text: &str) -> String {
    let mut masked = filter.mask(text).into_owned();
    let ranges: Vec<_> = placeholders(&masked).map(|(range, _)| range).collect();
    ranges.into_iter().rev().for_each(|range| masked.replace_range(range, "#"));
    masked
}

#[track_caller]
fn check_file(name: &str, text: &str, probe: &str, expected: &str) {
    let filter = filter();
    filter.learn_file(name, text);
    assert_eq!(shape(&filter, probe), expected, "{text}");
}

#[test]
fn a_value_is_learned_however_its_file_is_written() {
    for (name, text) in [
        (".env", "DB_PASSWORD=V"),
        (".env", "\u{feff}DB_PASSWORD=V\r\nPORT=3000\r\n"),
        (".env", "\n\nexport db_password = \"V\" # the real one\n"),
        (".env", "NOTE=it's fine\n# OLD_TOKEN='V'\n"),
        (".env", "API_TOKEN=V # the real one"),
        (".env", "SECRET=\"first-line-1\nV\"\n"),
        (".env", "DATABASE_URL=postgres://app:V@db:5432/app"),
        (".env", "CONNECTION=\"Server=db;Password=V;Pooling=true\""),
        (".env", "CREDENTIALS='{\"type\": \"user\", \"client_secret\": \"V\"}'"),
        ("secrets.json", r#"{"port":1,"db":{"user":"app","dbPassword":"V"}}"#),
        ("secrets.yml", "db:\n  password: V\n"),
        ("secrets.yml", "password: |\n  V\nhost: elsewhere\n"),
        ("secrets.yml", "- name: DB_PASSWORD\n  value: V\n"),
        ("terraform.tfstate", "{\"outputs\": {\"db_password\": {\n  \"value\": \"V\",\n  \"type\": \"string\"}}}"),
        ("config.toml", "headers = { Authorization = 'Bearer V' }"),
        (".npmrc", "//registry.example.com/:_authToken=V"),
        (".netrc", "machine example.com login me password V"),
        (".pgpass", "db:5432:app:me:V"),
        (".git-credentials", "https://me:V@example.com"),
        ("master.key", "V\n"),
        (".envrc", "export MY_TOKEN=${MY_TOKEN:-V}"),
        ("secrets.toml", "password = \"\"\"V\"\"\""),
        ("secrets.json", "{\"passwords\": [\n  \"other-1\",\n  \"V\"\n]}"),
        ("secrets.yml", "passwords:\r\n  - other-1\r\n  - V # old\r\nport: 3000\r\n"),
        ("secrets.yml", "token: &shared V\n"),
    ] {
        check_file(name, &text.replace('V', "plum-tree-42"), "got plum-tree-42, port 3000", "got #, port 3000");
    }
    check_file(".env", "CONNECTION=Server=db;Password=plum&tree,42;", "got plum&tree,42", "got #");
}

#[test]
fn settings_hashes_and_ids_in_a_secret_file_are_left_alone() {
    let text = "PORT=3000\nNODE_ENV=production\nDEBUG=true\nHOST=db.internal.example.com\nAUTH_ENABLED=true\n\
                GIT_SHA=9fceb02d0ae598e95dc970b74767f19372d61af8\nTENANT=123e4567-e89b-12d3-a456-426614174000\n\
                TOKEN_FILE=/run/token\nKEY=./keys/dev.pem\nAPI_TOKEN=${OTHER}\nSECRET=<your secret>\nMAX_TOKENS=100000\n\
                API_URL=https://api.example.com:8443/v1/users@me\nMODEL=claude-3-5-sonnet-20241022\nPASSWORD=\n\
                PASSWORD_HASHER=Argon2PasswordHasher\n";
    check_file(".env", text, text, text);
}

#[test]
fn a_password_that_is_an_ordinary_word_is_masked_only_after_its_name() {
    let text = "DB_PASSWORD=\"postgres\"\nURL=redis://app:admin@cache";
    check_file(".env", text, text, "DB_PASSWORD=\"#\"\nURL=redis://app:#@cache");
    check_file(".env", text, "DB_PASSWORD=postgres; the admin uses postgres", "DB_PASSWORD=#; the admin uses postgres");
    check_file(".env", "PASSWORD=hunter2", "hunter2 hunter22 \\nhunter2", "# hunter22 \\n#");
}

#[test]
fn a_value_is_found_in_its_encodings_and_in_pieces() {
    let text = "PASSWORD='p\"ä/ss w0rd'";
    for spelling in [r#"p\"ä/ss w0rd"#, r#"p\"\u00e4/ss w0rd"#, r#"p\\\"ä/ss w0rd"#, "p%22%C3%A4%2Fss+w0rd"] {
        check_file(".env", text, &format!("<{spelling}>"), "<#>");
    }
    let value = random(9, 48);
    let text = format!("ANYTHING={value}");
    for cut in 12..=36 {
        check_file(".env", &text, &format!("a {}\n[cut]\n{} b", &value[..cut], &value[cut..]), "a #\n[cut]\n# b");
    }
}

#[test]
fn well_known_formats_are_recognised() {
    let filter = filter();
    for token in [
        format!("ghp_{}", random(1, 36)),
        format!("sk-ant-api03-{}", random(2, 80)),
        format!("sk-{}", random(3, 48)),
        format!("AKIA{}", random(4, 16).to_uppercase()),
        format!("AIza{}", random(5, 35)),
        format!("xoxb-1234567890-{}", random(6, 24)),
        format!("eyJ{}.eyJ{}.{}", random(7, 30), random(8, 40), random(9, 43)),
    ] {
        for around in ["T", "key: \"T\".", "a\\nT\\n", "?key%3DT&", "+T", "\x1b[32mT\x1b[m"] {
            assert_eq!(shape(&filter, &around.replace('T', &token)), around.replace('T', "#"), "{token}");
        }
    }
    for around in [
        "MY_API_KEY=# b",
        "db_password = \"#\"",
        "{\"apiKey\":\"#\",",
        "{\\\"client_secret\\\": \\\"#\\\"}",
        "config['secret_key_base'] => '#';",
        "> x-api-key: #\r\n",
        "> Authorization: Bearer #\r\n",
        "?access_token=#&page=2",
    ] {
        assert_eq!(shape(&filter, &around.replace('#', &random(1, 32))), around);
    }
    assert_eq!(shape(&filter, &format!("amqp://me:{}@host", random(1, 12))), "amqp://me:#@host");
}

#[test]
fn ordinary_code_and_lock_files_are_left_alone() {
    let [begin, .., end] = &key_lines()[..] else { unreachable!() };
    for text in [
        format!("\"integrity\": \"sha512-{}==\"", random(1, 86)),
        format!("ghp_{}", "x".repeat(36)),
        format!("if pem.starts_with(\"{begin}\") {{\n    return parsePrivateKeyFromPem\n}}\nlet end = \"{end}\";"),
        format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----", random(1, 64)),
        "checksum = \"9fceb02d0ae598e95dc970b74767f19372d61af89fceb02d0ae598e95dc970b7\"".into(),
        "id: 123e4567-e89b-12d3-a456-426614174000, postgres://user:password@localhost:5432".into(),
        "task-runner-with-a-very-long-name sk-learn-is-a-library-for-python npm_config_registry".into(),
        "API_KEY=your_api_key_goes_right_here TOKEN=$(cat token)".into(),
        "let token = readAuth0TokenFromV2Api(); https://user:pass%2Fword@host".into(),
        format!("\"key\": \"{0}\", \"nextPageToken\": \"{0}\", publicKey = '{0}'", random(1, 32)),
    ] {
        assert_eq!(filter().mask(&text), text);
    }
}

#[test]
fn a_private_key_is_masked_line_by_line_under_any_prefix() {
    let lines = key_lines();
    let masked: Vec<_> = lines.iter().map(|line| if line.starts_with('-') { line } else { "#" }).collect();
    for (prefix, ending) in [
        ("", "\n"),
        ("", "\r\n"),
        ("", "\\n"),
        ("+", "\n"),
        ("| | -", "\n"),
        ("\x1b[32m+\x1b[m\x1b[32m", "\x1b[m\n"),
        ("12\t", "\n"),
        ("a/b.txt:3:", "\n"),
        ("  \"", "\\n\" +\n"),
    ] {
        for shown in [0..8, 0..4, 3..8] {
            let text: String = lines[shown.clone()].iter().map(|line| format!("{prefix}{line}{ending}")).collect();
            let expected: String = masked[shown].iter().map(|line| format!("{prefix}{line}{ending}")).collect();
            assert_eq!(shape(&filter(), &text), expected);
        }
    }
}

#[test]
fn a_placeholder_depends_on_the_key_and_on_nothing_else() {
    let token = format!("ghp_{}", random(1, 36));
    let learned = filter();
    learned.learn_variable("GITHUB_TOKEN", &token);
    assert_eq!(learned.mask(&token), filter().mask(&token));
    assert_ne!(Filter::new([8; 32]).mask(&token), filter().mask(&token));
}

#[test]
fn allowing_one_line_of_a_key_lets_the_whole_key_through() {
    let filter = filter();
    let key = key_lines().join("\n");
    let secret = filter.masked_in(&filter.mask(&key)).remove(3);
    assert_eq!(filter.list(), std::slice::from_ref(&secret));
    filter.set_allowed([(secret.id, secret.source)].into());
    assert_eq!(filter.mask(&key), key);
}

#[test]
fn a_placeholder_is_restored_or_refused_but_never_written() {
    let filter = filter();
    let token = format!("ghp_{}", random(1, 36));
    let placeholder = filter.mask(&token).into_owned();
    let restore =
        |file: &str, may_add, text: &str| Restorer::new(&filter, file, may_add).restore(text).map(String::from);
    assert_eq!(restore("", false, &placeholder), Err(RestoreError::NotInFile(placeholder.clone())));
    assert_eq!(restore("", true, &placeholder), Ok(token.clone()));
    assert_eq!(restore(&placeholder, false, &placeholder), Ok(placeholder.clone()));
    assert!(matches!(restore(&format!("{token} {placeholder}"), false, &placeholder), Err(RestoreError::Ambiguous(_))));
    assert!(matches!(restore(&token, true, &format!("{}]", &placeholder[..19])), Err(RestoreError::Unknown(_))));
    assert!(matches!(restore(&token, true, placeholder.trim_matches(['[', ']'])), Err(RestoreError::Misspelled(_))));
}

fn knowing_some_values() -> Filter {
    let filter = filter();
    filter.learn_file(".env", &format!("A_TOKEN={}\nPASSWORD='mañana por la tarde'\nPASS = admin", random(1, 40)));
    filter
}

fn text_with_secrets() -> impl Strategy<Value = String> {
    let parts = vec![
        random(1, 40),
        "mañana por la tarde".into(),
        "PASS = admin".into(),
        format!("ghp_{}", random(2, 36)),
        format!("MY_API_KEY={}", random(3, 32)),
        format!("\"apiKey\" = \"{}\"", random(5, 32)),
        format!("Authorization: Bearer {}", random(6, 32)),
        format!("amqp://me:{}@host", random(4, 12)),
        format!("\n{}\n", key_lines().join("\n")),
        "plain words.".into(),
        "漢字".into(),
    ];
    prop::collection::vec(prop::sample::select(parts), 0..6).prop_map(|parts| parts.join(" "))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn masking_keeps_the_lines_and_a_new_daemon_can_undo_it(text in text_with_secrets()) {
        let filter = knowing_some_values();
        let masked = filter.mask(&text).into_owned();
        prop_assert_eq!(filter.mask(&masked), masked.as_str());
        prop_assert_eq!(masked.lines().count(), text.lines().count());
        for (line, masked) in text.lines().zip(masked.lines()) {
            prop_assert!(line == masked || matches_masked(line, masked));
        }
        let restored = Restorer::new(&knowing_some_values(), &text, false).restore(&masked);
        prop_assert_eq!(restored, Ok(text.as_str().into()));
    }

    #[test]
    fn chunks_are_masked_as_the_whole_text_is(text in text_with_secrets(), size in 1..40usize) {
        let filter = knowing_some_values();
        let mut masker = StreamMasker::default();
        let characters: Vec<_> = text.chars().collect();
        let streamed: String = characters.chunks(size).map(|it| masker.push(&filter, &String::from_iter(it))).collect();
        prop_assert_eq!(streamed + &masker.finish(&filter), filter.mask(&text));
    }

    #[test]
    fn any_file_can_be_learned_and_masked_without_loss(
        text in r#"(TOKEN|value|[=:"'`@/|\\{ \n#]|://|-----|PRIVATE KEY-----|-----END |é漢|a1B2c3|ghp_){0,40}"#
    ) {
        let filter = filter();
        filter.learn_file(".env", &text);
        let masked = filter.mask(&text);
        let restored = Restorer::new(&filter, &text, false).restore(&masked);
        prop_assert_eq!(restored, Ok(text.as_str().into()));
        StreamMasker::default().push(&filter, &text);
    }
}

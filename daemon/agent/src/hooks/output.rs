//! Reads a hook's exit code and output.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use vantage_config::HookEvent;

use super::HookExit;

/// The exit code with which a hook objects. Its standard error is then the reason.
const BLOCKING: i32 = 2;
const NO_REASON: &str = "The hook gave no reason.";

#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    pub objection: Option<String>,
    pub permission: Option<(Permission, String)>,
    pub updated_input: Option<Map<String, Value>>,
    /// Text for the model.
    pub context: Option<String>,
    /// The reason to stop the whole run.
    pub stop: Option<String>,
    /// Text for the user.
    pub message: Option<String>,
    /// What went wrong, in words that follow the hook's name.
    pub failure: Option<String>,
}

/// The later variant is the stricter one. A denial is an objection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    Allow,
    Ask,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Printed {
    r#continue: Option<bool>,
    stop_reason: Option<String>,
    system_message: Option<String>,
    decision: Option<Decision>,
    reason: Option<String>,
    hook_specific_output: Option<EventOutput>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EventOutput {
    permission_decision: Option<Decision>,
    permission_decision_reason: Option<String>,
    updated_input: Option<Map<String, Value>>,
    additional_context: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Decision {
    #[serde(alias = "approve")]
    Allow,
    Ask,
    #[serde(alias = "block")]
    Deny,
}

impl Answer {
    pub fn of(event: HookEvent, exit: &HookExit, time_limit: Duration) -> Self {
        let stdout = exit.stdout.trim_start_matches('\u{feff}').trim();
        // A test runner prints its failures on standard output.
        let printed = Some(exit.stderr.trim()).filter(|stderr| !stderr.is_empty()).unwrap_or(stdout);
        let mut answer = match exit.code {
            None => Self::failure(format!("timed out after {} s, and was killed.", time_limit.as_secs_f64())),
            Some(0) => Self::from_stdout(event, stdout),
            Some(BLOCKING) => Self { objection: Some(printed.into()), ..Self::default() },
            Some(code) => Self::failure(format!("failed with exit code {code}.\n{printed}")),
        };
        answer.objection.iter_mut().filter(|reason| reason.is_empty()).for_each(|reason| *reason = NO_REASON.into());
        // Nothing can be blocked at these events, so only the user is told.
        if matches!(event, HookEvent::SessionStart | HookEvent::PreCompact | HookEvent::Notification) {
            answer.message = answer.objection.take().or(answer.message.take());
        }
        answer
    }

    pub fn failure(failure: String) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }

    /// Returns each text that goes to the model or to the user.
    pub fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let Self { objection, permission, context, stop, message, failure, updated_input: _ } = self;
        let reason = permission.iter_mut().map(|(_, reason)| reason);
        [objection, context, stop, message, failure].into_iter().flatten().chain(reason).filter(|text| !text.is_empty())
    }

    fn from_stdout(event: HookEvent, stdout: &str) -> Self {
        let is_for_model = matches!(event, HookEvent::SessionStart | HookEvent::UserPromptSubmit);
        let parsed = match serde_json::from_str::<Map<String, Value>>(stdout) {
            Ok(fields) => vantage_protocol::parse(&fields),
            Err(error) if stdout.starts_with('{') && !is_for_model => Err(error.to_string()),
            Err(_) => {
                let context = (is_for_model && !stdout.is_empty()).then(|| stdout.into());
                return Self { context, ..Self::default() };
            }
        };
        match parsed {
            Ok(printed) => Self::from_json(printed),
            Err(cause) => Self::failure(format!("printed JSON that cannot be used: {cause}")),
        }
    }

    fn from_json(printed: Printed) -> Self {
        let specific = printed.hook_specific_output.unwrap_or_default();
        let decision = specific.permission_decision.or(printed.decision);
        let reason = specific.permission_decision_reason.or(printed.reason).unwrap_or_default();
        let permission = match decision {
            Some(Decision::Allow) => Some((Permission::Allow, String::new())),
            Some(Decision::Ask) => Some((Permission::Ask, reason.clone())),
            Some(Decision::Deny) | None => None,
        };
        Self {
            objection: (decision == Some(Decision::Deny)).then_some(reason),
            permission,
            updated_input: specific.updated_input,
            context: specific.additional_context.filter(|text| !text.trim().is_empty()),
            stop: (printed.r#continue == Some(false)).then(|| printed.stop_reason.unwrap_or_default()),
            message: printed.system_message,
            failure: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn answer(code: i32, stdout: &str) -> Answer {
        let exit = HookExit { code: Some(code), stdout: stdout.into(), stderr: String::new(), changes: String::new() };
        Answer::of(HookEvent::PreToolUse, &exit, Duration::ZERO)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn only_success_can_allow_and_padding_changes_nothing(
            stdout in r#"\{?("decision":"(approve|block|ask|no)"|"reason":"é"|"continue":(false|1)|,){0,3}\}?"#,
        ) {
            prop_assert_eq!(answer(0, &format!("\u{feff}\r\n{stdout}\r\n")), answer(0, &stdout));
            prop_assert!(answer(1, &stdout).permission.is_none() && answer(1, &stdout).failure.is_some());
            prop_assert!(answer(2, &stdout).permission.is_none() && answer(2, &stdout).objection.is_some());
        }
    }
}

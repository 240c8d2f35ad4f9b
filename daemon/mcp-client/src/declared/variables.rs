//! Expands `${NAME}` and `${NAME:-default}`. Any other dollar sign is literal text.

use vantage_protocol::Env;

pub struct Variables<'a> {
    env: &'a Env,
    /// The names and values of the variables that have been expanded.
    pub used: Vec<(String, String)>,
}

impl<'a> Variables<'a> {
    pub fn of(env: &'a Env) -> Self {
        Self { env, used: Vec::new() }
    }

    pub fn expand(&mut self, text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${")
            && let Some((inside, after)) = after.split_once('}')
        {
            let (name, default) =
                inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
            let value = self.env.0.get(name).filter(|value| !value.is_empty() || default.is_none());
            self.used.extend(value.map(|value| (name.into(), value.clone())));
            let missing = || format!("it needs the variable {name}. Set that, or give a default as ${{{name}:-value}}");
            expanded.extend([before, value.map(String::as_str).or(default).ok_or_else(missing)?]);
            rest = after;
        }
        Ok(expanded + rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_braced_names_are_filled_in_and_only_once() {
        let env =
            Env([("A", "1"), ("EMPTY", ""), ("LOOP", "${A}")].map(|(name, value)| (name.into(), value.into())).into());
        for (text, expected) in [
            ("${A}${A}é", "11é"),
            ("${A:-2} ${B:-x:-y} ${B:-}", "1 x:-y "),
            ("<${EMPTY}> ${EMPTY:-2}", "<> 2"),
            ("$A $ {A} ${A", "$A $ {A} ${A"),
            ("${LOOP}", "${A}"),
        ] {
            assert_eq!(Variables::of(&env).expand(text).unwrap(), expected);
        }
        assert!(Variables::of(&env).expand("${B}").unwrap_err().contains("the variable B"));
    }
}

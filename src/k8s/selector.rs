//! Label selectors, as objects and in kubectl's `-l` syntax.

use std::fmt;
use std::str::FromStr;

use super::Labels;

api_structs! {
    pub struct LabelSelector {
        pub match_labels: Labels,
        pub match_expressions: Vec<Requirement>,
    }

    pub struct Requirement {
        pub key: String,
        pub operator: String,
        pub values: Vec<String>,
    }
}

impl LabelSelector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(|rule| rule.accepts(labels.get(&rule.key).map(String::as_str)))
    }
}

impl Requirement {
    /// Whether the key's value, or its absence, satisfies this requirement.
    pub fn accepts(&self, value: Option<&str>) -> bool {
        let is_listed = || value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        let numbers = || Some((value?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match self.operator.as_str() {
            "In" => is_listed(),
            "NotIn" => !is_listed(),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => numbers().is_some_and(|(value, bound)| value > bound),
            "Lt" => numbers().is_some_and(|(value, bound)| value < bound),
            _ => false,
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { key, operator, values } = self;
        match (operator.as_str(), values.as_slice()) {
            ("In", [value]) => write!(f, "{key}={value}"),
            ("NotIn", [value]) => write!(f, "{key}!={value}"),
            ("Gt", [value]) => write!(f, "{key}>{value}"),
            ("Lt", [value]) => write!(f, "{key}<{value}"),
            ("Exists", _) => write!(f, "{key}"),
            ("DoesNotExist", _) => write!(f, "!{key}"),
            _ => write!(f, "{key} {} ({})", operator.to_lowercase(), values.join(",")),
        }
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        let rules = self.match_expressions.iter().map(Requirement::to_string);
        f.write_str(&pairs.chain(rules).collect::<Vec<_>>().join(","))
    }
}

impl FromStr for LabelSelector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut in_set = false;
        let terms = text.split(|character| {
            in_set = character == '(' || (in_set && character != ')');
            character == ',' && !in_set
        });
        let parse = |term: &str| {
            parse_requirement(term.trim()).ok_or_else(|| {
                format!("`{term}` is no label requirement; write key=value, key!=value or 'key in (a,b)'")
            })
        };
        let match_expressions = terms.map(parse).collect::<Result<_, _>>()?;
        Ok(Self { match_labels: Labels::new(), match_expressions })
    }
}

fn parse_requirement(term: &str) -> Option<Requirement> {
    const COMPARISONS: [(&str, &str); 5] = [("!=", "NotIn"), ("==", "In"), ("=", "In"), (">", "Gt"), ("<", "Lt")];
    let comparison = COMPARISONS.iter().find_map(|(sign, operator)| Some((term.split_once(sign)?, *operator)));
    let (key, operator, values) = if let Some((head, set)) = term.split_once('(') {
        let (key, word) = head.trim().split_once(' ')?;
        let operator = match word.trim() {
            "in" => "In",
            "notin" => "NotIn",
            _ => return None,
        };
        (key, operator, set.strip_suffix(')')?.split(',').collect())
    } else if let Some(((key, value), operator)) = comparison {
        (key, operator, vec![value])
    } else if let Some(key) = term.strip_prefix('!') {
        (key, "DoesNotExist", Vec::new())
    } else {
        (term, "Exists", Vec::new())
    };
    let key = key.trim().to_owned();
    let values: Vec<String> = values.iter().map(|value| value.trim().to_owned()).collect();
    let is_plain = |word: &String| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    (!key.is_empty() && is_plain(&key) && values.iter().all(is_plain)).then(|| Requirement {
        key,
        operator: operator.to_owned(),
        values,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_kubectl_syntax() {
        let labels: Labels = [("app", "web"), ("rank", "3")].into_iter().map(|(k, v)| (k.into(), v.into())).collect();
        for (text, matches) in [
            ("app=web", true),
            ("app==web,rank>2", true),
            ("app in (db, web),!tier", true),
            ("tier!=front", true),
            ("app notin (web)", false),
            ("app=web,tier", false),
        ] {
            let selector: LabelSelector = text.parse().unwrap();
            assert_eq!(selector.matches(&labels), matches, "{text}");
            assert_eq!(selector.to_string().parse(), Ok(selector));
        }
        for text in ["", "=web", "app in web", "app=(", "a=b,,c=d"] {
            assert!(text.parse::<LabelSelector>().is_err(), "{text}");
        }
    }
}

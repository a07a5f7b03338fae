//! Splits the server's refusal of an invalid object into its fields.

use serde_json::Value;

use crate::check::field;
use crate::k8s::Quantity;
use crate::text::{capture, pattern, says};

/// One field that the server rejects.
pub struct Rejected {
    /// Empty if the message does not tell.
    pub path: String,
    pub problem: String,
}

pub fn has_unknown_fields(message: &str) -> bool {
    message.contains("strict decoding error: ")
}

pub fn is_undecodable(message: &str) -> bool {
    message.contains(" cannot be handled as a ")
}

/// Whether the object itself is wrong, in any namespace.
pub fn is_invalid(message: &str) -> bool {
    pattern!(r#"^[^ "]* ?"[^"]*" is invalid: "#).is_match(message)
        || is_undecodable(message)
        || has_unknown_fields(message)
}

pub fn split(message: &str, json: &Value) -> Vec<Rejected> {
    if has_unknown_fields(message) {
        let found = pattern!(r#"unknown field "([^"]+)""#).captures_iter(message);
        let rejected = |[path]: [&str; 1]| Rejected { path: path.to_owned(), problem: "unknown field".to_owned() };
        let fields: Vec<Rejected> = found.map(|it| rejected(it.extract().1)).collect();
        if !fields.is_empty() {
            return fields;
        }
    }
    if let Some(problem) = capture(pattern!(r"(?s) cannot be handled as a [^ ]+: (.*)"), message) {
        return vec![undecodable(problem, json)];
    }
    let list = message.split_once(" is invalid: ").map_or(message, |(_, list)| list);
    let list = list.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(list);
    let starts = pattern!(concat!(
        r"(?:^|, )([A-Za-z<][^ ,]*): ",
        r"(?:Invalid value|Required value|Not found|Duplicate value|Forbidden|Unsupported value|Too [a-z]+|Internal error)"
    ));
    let paths: Vec<_> =
        starts.captures_iter(list).filter_map(|found| Some((found.get(0)?.start(), found.get(1)?))).collect();
    let ends = paths.iter().skip(1).map(|(start, _)| *start).chain([list.len()]);
    let rejected = |((_, path), end): (&(usize, regex::Match), usize)| Rejected {
        path: path.as_str().replace("<nil>", ""),
        problem: without_dump(&list[path.end() + 2..end]),
    };
    let mut fields: Vec<Rejected> = paths.iter().zip(ends).map(rejected).collect();
    // Said of a custom resource whose other errors came first.
    fields.retain(|it| !it.problem.contains("some validation rules were not checked"));
    if fields.is_empty() { vec![Rejected { path: String::new(), problem: list.to_owned() }] } else { fields }
}

pub fn is_immutable(problem: &str) -> bool {
    says(problem, &["immutable", "may not change", "updates to * are forbidden"])
}

/// One change to an object that cannot change is refused for many fields. One that the manifest has stands for all.
pub fn with_one_immutable(all: Vec<Rejected>, json: &Value) -> Vec<Rejected> {
    let (mut fixed, mut others): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| is_immutable(&it.problem));
    others.retain(|it| fixed.iter().all(|around| field::after(&it.path, &around.path).is_none()));
    fixed.sort_by_key(|it| field::get(json, &it.path).is_null());
    fixed.into_iter().take(1).chain(others).collect()
}

/// The server repeats a whole rejected structure, such as a pod template with its variables, or a diff of it.
fn without_dump(problem: &str) -> String {
    let first_line = problem.lines().next().unwrap_or_default();
    match pattern!(r"^(Invalid value): [A-Za-z0-9.*&\[\]]*[{\[].*[}\]]: (.*)$").captures(first_line) {
        Some(parts) => format!("{}: {}", &parts[1], &parts[2]),
        None => first_line.to_owned(),
    }
}

/// Go names the field without its indexes, or not at all, so the manifest is searched for the value.
fn undecodable(problem: &str, json: &Value) -> Rejected {
    let mistyped =
        pattern!(r"cannot unmarshal (\w+)[^ ]*(?: [^ ]+)? into Go struct field [^ .]*\.([^ ]+) of type ([^ ]+)");
    let mut all = field::all(json).into_iter();
    let Some((_, [found, path, wanted])) = mistyped.captures(problem).map(|it| it.extract()) else {
        let is_amount = |path: &str| pattern!(r"(limits|requests|hard)(\.[^.]+|\[[^\]]+\])$|sizeLimit$").is_match(path);
        let is_wrong = |(path, value): &(String, &Value)| {
            problem.contains("quantit")
                && is_amount(path)
                && value.as_str().is_some_and(|it| it.parse::<Quantity>().is_err())
        };
        return Rejected {
            path: all.find(is_wrong).map(|(path, _)| path).unwrap_or_default(),
            problem: problem.to_owned(),
        };
    };
    // Go's path also has the names of embedded structures, which start with a capital.
    let keys: Vec<&str> = path.split('.').filter(|key| !key.starts_with(char::is_uppercase)).collect();
    let is_it = |(own, value): &(String, &Value)| {
        let own: Vec<String> = field::keys(json, own).into_iter().filter(|key| key.parse::<usize>().is_err()).collect();
        own.len() >= keys.len()
            && own.len() <= keys.len() + 1
            && own.iter().zip(&keys).all(|(a, b)| a == b)
            && type_of(value) == found
    };
    let path = all.find(is_it).map_or(keys.join("."), |(path, _)| path);
    let wanted = match wanted {
        "string" => "a string, so put it in quotes",
        "bool" => "true or false, without quotes",
        _ if wanted.starts_with("int") => "a whole number, without quotes",
        _ if wanted.starts_with("[]") => "a list",
        _ => "a map",
    };
    Rejected { path, problem: format!("it must be {wanted}") }
}

/// In Go's words.
fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parts(message: &str, json: &Value) -> Vec<String> {
        assert!(is_invalid(message));
        split(message, json).into_iter().map(|it| format!("{}: {}", it.path, it.problem)).collect()
    }

    #[test]
    fn each_field_of_a_list_stands_alone_and_no_structure_is_repeated() {
        let message = r#"Job.batch "a" is invalid: [spec.template: Invalid value: {"env":[{"value":"x, y"}]}: field is immutable, spec.restartPolicy: Required value: valid values: "OnFailure", "Never"]"#;
        let wanted = [
            "spec.template: Invalid value: field is immutable",
            r#"spec.restartPolicy: Required value: valid values: "OnFailure", "Never""#,
        ];
        assert_eq!(parts(message, &Value::Null), wanted);
    }

    #[test]
    fn a_value_of_the_wrong_type_is_found_in_its_list_or_map() {
        let pod = json!({"metadata": {"labels": {"a": "1", "b": 2}}, "spec": {"env": [{"value": "1"}, {"value": 2}]}});
        for (go_field, path) in
            [("EnvVar.spec.env.value", "spec.env[1].value"), ("ObjectMeta.metadata.labels", "metadata.labels.b")]
        {
            let message = format!(
                "Pod in version \"v1\" cannot be handled as a Pod: json: cannot unmarshal number into Go struct field {go_field} of type string"
            );
            assert_eq!(parts(&message, &pod), [format!("{path}: it must be a string, so put it in quotes")]);
        }
    }
}

//! Paths of fields, written as in a culprit: `spec.containers[main].resources.limits[nvidia.com/gpu]`.
//!
//! An item of a list goes by its name, or by its index as the API server has it.

use serde_json::Value;

use crate::k8s::{field_at, items};
use crate::text::pattern;

fn parts(path: &str) -> impl Iterator<Item = &str> {
    pattern!(r"\[([^\]]*)\]|([^.\[]+)").captures_iter(path).map(|found| found.extract::<1>().1[0])
}

fn name_of(item: &Value) -> Option<&str> {
    let name = item["name"].as_str().or(item["groupName"].as_str());
    name.filter(|name| !name.is_empty() && !name.contains(']') && name.parse::<usize>().is_err())
}

fn index_of(list: &[Value], part: &str) -> Option<usize> {
    part.parse().ok().or_else(|| list.iter().position(|item| name_of(item) == Some(part)))
}

/// Each step of the path: the value that it starts from, and the key or index that it takes.
fn steps<'a>(json: &'a Value, path: &str) -> (Vec<(&'a Value, String)>, &'a Value) {
    let (mut steps, mut value) = (Vec::new(), json);
    for part in parts(path) {
        let index = value.as_array().and_then(|list| index_of(list, part));
        steps.push((value, index.map_or(part.to_owned(), |index| index.to_string())));
        value = index.map_or(&value[part], |index| &value[index]);
    }
    (steps, value)
}

/// Null if there is no such field.
pub fn get<'a>(json: &'a Value, path: &str) -> &'a Value {
    steps(json, path).1
}

/// The field's string, unless it is empty.
pub fn text<'a>(json: &'a Value, path: &str) -> Option<&'a str> {
    get(json, path).as_str().filter(|text| !text.is_empty())
}

pub fn count(json: &Value, path: &str) -> Option<u32> {
    get(json, path).as_u64().map(|count| count.try_into().unwrap_or(u32::MAX))
}

/// The keys and indexes that lead to the field.
pub fn keys(json: &Value, path: &str) -> Vec<String> {
    steps(json, path).0.into_iter().map(|(_, key)| key).collect()
}

/// Makes the objects on the way that are missing.
pub fn at<'a>(json: &'a mut Value, path: &str) -> &'a mut Value {
    parts(path).fold(json, |value, part| {
        match value.as_array().and_then(|list| index_of(list, part).filter(|index| *index < list.len())) {
            Some(index) => &mut value[index],
            None => field_at(value, &[part]),
        }
    })
}

pub fn push(json: &mut Value, path: &str, item: Value) {
    match at(json, path) {
        Value::Array(list) => list.push(item),
        other => *other = Value::Array(vec![item]),
    }
}

/// The items of a list, each with its path.
pub fn each<'a>(json: &'a Value, path: &str) -> Vec<(String, &'a Value)> {
    let list = get(json, path);
    items(list).enumerate().map(|(index, item)| (of_item(path, list, index), item)).collect()
}

fn of_item(path: &str, list: &Value, index: usize) -> String {
    let is_first = |name: &&str| items(list).position(|item| name_of(item) == Some(name)) == Some(index);
    format!("{path}[{}]", name_of(&list[index]).filter(is_first).map_or(index.to_string(), str::to_owned))
}

pub fn join(path: &str, key: &str) -> String {
    match path {
        _ if key.contains(['.', '/']) => format!("{path}[{key}]"),
        "" => key.to_owned(),
        _ => format!("{path}.{key}"),
    }
}

/// The same path, with each item that has a name going by it.
pub fn by_name(json: &Value, path: &str) -> String {
    steps(json, path).0.into_iter().fold(String::new(), |path, (from, key)| match key.parse() {
        Ok(index) if !from.is_object() => of_item(&path, from, index),
        _ if from.is_array() => format!("{path}[{key}]"),
        _ => join(&path, &key),
    })
}

pub fn of_pointer(json: &Value, pointer: &str) -> String {
    by_name(json, &pointer.split('/').skip(1).map(|key| format!("[{key}]")).collect::<String>())
}

/// What follows `start` in `path`, if that is where it starts.
pub fn after<'a>(path: &'a str, start: &str) -> Option<&'a str> {
    path.strip_prefix(start).filter(|rest| start.is_empty() || rest.is_empty() || rest.starts_with(['.', '[']))
}

/// Every value within `json`, with its path.
pub fn all(json: &Value) -> Vec<(String, &Value)> {
    let (mut all, mut due) = (Vec::new(), vec![(String::new(), json)]);
    while let Some((path, value)) = due.pop() {
        let fields = value.as_object().into_iter().flatten().map(|(key, field)| (join(&path, key), field));
        let listed = items(value).enumerate().map(|(index, item)| (format!("{path}[{index}]"), item));
        due.extend(fields.chain(listed).rev());
        all.push((path, value));
    }
    all
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_item_goes_by_its_name_where_that_tells_it_apart() {
        let pod =
            json!({"spec": {"containers": [{"name": "a", "env": [{"name": "X"}, {"name": "X"}, {"name": "7"}]}]}});
        for (path, named) in [
            ("spec.containers[0].env[0].value", "spec.containers[a].env[X].value"),
            ("spec.containers[a].env[1]", "spec.containers[a].env[1]"),
            ("spec.containers[a].env[2]", "spec.containers[a].env[2]"),
            ("spec.containers[0].limits[nvidia.com/gpu]", "spec.containers[a].limits[nvidia.com/gpu]"),
            ("spec.volumes[3].name", "spec.volumes[3].name"),
            ("spec.containers[gone].image", "spec.containers[gone].image"),
        ] {
            assert_eq!(by_name(&pod, path), named);
            assert_eq!(keys(&pod, path), keys(&pod, named));
        }
        assert_eq!(of_pointer(&pod, "/spec/containers/0/image"), "spec.containers[a].image");
    }
}

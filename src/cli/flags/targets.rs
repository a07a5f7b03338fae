//! `KIND NAME...` and `KIND/NAME...`, as kubectl takes them. One word that is no kind turns out to be a name later.

use crate::failure::Failure;
use crate::snapshot::KindOrName;
use crate::source::spelling::kind_spelled;

pub fn parse_targets(words: &[String]) -> Result<Vec<KindOrName>, Failure> {
    let Some((first, names)) = words.split_first() else { return Ok(Vec::new()) };
    let mixed_forms =
        || Failure::usage("every target needs both a kind and a name", "write `pod a b` or `pod/a job/b`");
    if first.contains('/') {
        let parse = |word: &String| {
            let (kind, name) = word.split_once('/').filter(|(_, name)| !name.is_empty()).ok_or_else(mixed_forms)?;
            Ok(KindOrName::new(kind_spelled(kind)?, Some(name)))
        };
        return words.iter().map(parse).collect();
    }
    if names.iter().any(|name| name.is_empty() || name.contains('/')) {
        return Err(mixed_forms());
    }
    let mut targets = Vec::new();
    for spelling in first.split(',') {
        let kind = kind_spelled(spelling)?;
        targets.extend(names.iter().map(|name| KindOrName::new(kind, Some(name))));
        targets.extend(names.is_empty().then_some(KindOrName::new(kind, None)));
    }
    Ok(targets)
}

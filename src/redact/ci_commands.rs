//! Text that a CI runner would obey if nbv printed it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Puts a space into `::error::` and `##[error]`. Any word can come to start a line once text is wrapped.
pub fn neutralize(text: Cow<'_, str>) -> Cow<'_, str> {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        let names = "add-|debug|echo|endgroup|error|group|notice|remove-|save-|set-|stop-|warning";
        Regex::new(&format!(r"((?:^|\s):)(:(?i-u:{names}))|(##(?:vso)?)(\[)")).unwrap()
    });
    if !(text.contains("::") || text.contains("##")) || !COMMAND.is_match(&text) {
        return text;
    }
    COMMAND.replace_all(&text, "$1$3 $2$4").into_owned().into()
}

//! Judges from a name and its value whether the value is a secret.

/// A name that ends with one of these holds a secret, however it is spelled.
const PASSWORD_ENDINGS: [&str; 4] = ["password", "passwd", "token", "secret"];
/// The same, for secrets that no one logs in to git with.
const KEY_ENDINGS: [&str; 18] = [
    "pgpass",
    "requirepass",
    "masterauth",
    "neo4jauth",
    "erlangcookie",
    "appkey",
    "masterkey",
    "licensekey",
    "passphrase",
    "apikey",
    "accesskey",
    "accountkey",
    "secretkey",
    "privatekey",
    "encryptionkey",
    "signingkey",
    "clientkeydata",
    "dockerconfigjson",
];
/// These only hold a secret as the last of several words: `DB_PASS`, but not `bypass` or `PWD`.
const SECRET_LAST_WORDS: [&str; 4] = ["pass", "pwd", "pw", "pat"];
/// The same, unless the value is one of the `SWITCHES`: `NEW_RELIC_LICENSE`, but not `ACCEPT_LICENSE=yes`.
const KEY_LAST_WORDS: [&str; 6] = ["salt", "pepper", "signing", "license", "licence", "sk"];
const SWITCHES: [&str; 12] =
    ["0", "1", "y", "n", "yes", "no", "on", "off", "enabled", "disabled", "accept", "accepted"];
/// With one of these words in its name, a value that looks random is a secret.
const SUSPECT_WORDS: [&str; 15] = [
    "cookie",
    "salt",
    "password",
    "passwd",
    "pwd",
    "token",
    "secret",
    "secrets",
    "key",
    "auth",
    "credential",
    "credentials",
    "creds",
    "sig",
    "signature",
];
/// A name that ends with one of these describes a secret, and does not hold it.
const DESCRIBING_WORDS: [&str; 24] = [
    "name",
    "names",
    "file",
    "path",
    "dir",
    "url",
    "uri",
    "endpoint",
    "host",
    "server",
    "service",
    "id",
    "ref",
    "type",
    "mode",
    "method",
    "ttl",
    "version",
    "namespace",
    "image",
    "user",
    "username",
    "stdin",
    "provider",
];
/// Before `secret`, these name a Secret object. Before `token` or `key`, they mean something else.
const HARMLESS_ENDINGS: [&str; 19] = [
    "pullsecret",
    "pushsecret",
    "gitsecret",
    "tlssecret",
    "sourcesecret",
    "existingsecret",
    "credentialssecret",
    "registrysecret",
    "eostoken",
    "bostoken",
    "padtoken",
    "unktoken",
    "masktoken",
    "septoken",
    "unexpectedtoken",
    "topologykey",
    "publickey",
    "cachekey",
    "objectkey",
];
/// What suggested commands and manuals write where a secret belongs.
const PLACEHOLDER_WORDS: [&str; 12] =
    ["PASSWORD", "TOKEN", "SECRET", "KEY", "VALUE", "NAME", "FILE", "USER", "YOUR", "NEW", "API", super::MARK];

/// Every name that [`sensitivity`] suspects holds one of these.
pub const HINTS: [&str; 15] = [
    "salt",
    "pepper",
    "licen",
    "cookie",
    "_sk",
    "pass",
    "pw",
    "pat",
    "token",
    "secret",
    "key",
    "auth",
    "cred",
    "sig",
    "dockerconfig",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sensitivity {
    None,
    /// The value decides.
    Suspect,
    Secret,
}

pub fn sensitivity(name: &str) -> Sensitivity {
    let words = words_of(name.trim_end_matches(|c: char| c.is_ascii_digit()));
    let Some(last) = words.last().map(String::as_str) else { return Sensitivity::None };
    let joined = words.concat();
    let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| joined.ends_with(ending));
    if ends_with_any(&HARMLESS_ENDINGS) || DESCRIBING_WORDS.contains(&last) || joined == "key" {
        Sensitivity::None
    } else if ends_with_any(&PASSWORD_ENDINGS)
        || ends_with_any(&KEY_ENDINGS)
        || (words.len() > 1 && SECRET_LAST_WORDS.contains(&last))
        || (KEY_LAST_WORDS.contains(&last) && (words.len() > 1 || !name.contains(char::is_lowercase)))
    {
        Sensitivity::Secret
    } else if words.iter().any(|word| SUSPECT_WORDS.contains(&word.as_str())) {
        Sensitivity::Suspect
    } else {
        Sensitivity::None
    }
}

/// Whether any part of a variable's or a file's name speaks of a password or a token, as in `GIT_TOKEN_RO`.
pub fn mentions_a_password(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_one = |part: &str| PASSWORD_ENDINGS.iter().chain(&SECRET_LAST_WORDS).any(|word| part.ends_with(word));
    !matches!(name.as_str(), "pwd" | "oldpwd") && name.split('_').any(is_one)
}

/// Whether `value`, given to a variable, flag or field called `name`, is a secret.
pub fn holds_secret(name: &str, value: &str) -> bool {
    !is_placeholder(value)
        && match sensitivity(name) {
            Sensitivity::None => false,
            Sensitivity::Suspect => looks_random(value),
            Sensitivity::Secret => !is_switch(name, value),
        }
}

fn is_switch(name: &str, value: &str) -> bool {
    SWITCHES.iter().any(|switch| value.eq_ignore_ascii_case(switch))
        && words_of(name).last().is_some_and(|last| KEY_LAST_WORDS.contains(&last.as_str()))
}

/// Whether a setting of this name says which thing is meant, such as a commit, an image or a host.
pub fn identifies(name: &str) -> bool {
    const OF_VERSIONS: [&str; 14] = [
        "commit", "sha", "sha1", "sha256", "rev", "revision", "version", "tag", "digest", "checksum", "hash", "build",
        "release", "branch",
    ];
    let words = words_of(name);
    words.last().is_some_and(|last| DESCRIBING_WORDS.contains(&last.as_str()))
        || words.iter().any(|word| OF_VERSIONS.contains(&word.as_str()))
}

/// `dbPassword`, `DB_PASSWORD` and `--db-password` are all `db` and `password`.
fn words_of(name: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = ' ';
    for character in name.chars() {
        let continues = previous.is_alphanumeric() && !(previous.is_lowercase() && character.is_uppercase());
        match words.last_mut() {
            _ if !character.is_alphanumeric() => {}
            Some(word) if continues => word.push(character.to_ascii_lowercase()),
            _ => words.push(character.to_ascii_lowercase().to_string()),
        }
        previous = character;
    }
    words
}

/// A reference, a file or a stand-in, which is often the very thing that explains a failure.
pub fn is_placeholder(value: &str) -> bool {
    const EMPTY_WORDS: [&str; 7] = ["true", "false", "none", "null", "nil", "undefined", "required"];
    const FOLDERS: [&str; 9] = ["/var/", "/etc/", "/run/", "/mnt/", "/tmp/", "/opt/", "/home/", "/secret", "./"];
    let is_variable = value
        .strip_prefix('$')
        .is_some_and(|name| name.starts_with(['(', '{']) || name.chars().all(|c| c.is_ascii_uppercase() || c == '_'));
    is_variable
        || value.starts_with(['<', '{'])
        || value.chars().all(|c| "*.xX ".contains(c))
        || value.split('_').all(|word| PLACEHOLDER_WORDS.contains(&word))
        || EMPTY_WORDS.iter().any(|word| value.eq_ignore_ascii_case(word))
        || FOLDERS.iter().any(|folder| value.starts_with(folder))
}

/// Unlike a word, a number, a path or an address.
pub fn looks_random(value: &str) -> bool {
    let count = |class: fn(&u8) -> bool| value.bytes().filter(class).count();
    let (digits, upper, lower) =
        (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase), count(u8::is_ascii_lowercase));
    let is_mixed = (digits > 0 && upper + lower > 2) || (value.len() >= 16 && upper.min(lower) * 4 >= value.len());
    let is_address = value.contains("://") || (upper == 0 && value.contains('/'));
    value.len() >= 7 && is_mixed && !is_address && !value.contains(char::is_whitespace)
}

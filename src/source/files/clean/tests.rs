use super::*;

const DESCRIBED: &str = include_str!("../../../../tests/cases/files/shop.describe.txt");
const JSON: &str = include_str!("../../../../tests/cases/files/shop.json");
const YAML: &str = include_str!("../../../../tests/cases/files/probed.yaml");

fn clean(text: &str) -> String {
    super::text(text).unwrap()
}

fn each_line(text: &str, change: impl Fn(usize, &str) -> String) -> String {
    text.lines().enumerate().map(|(index, line)| change(index + 1, line) + "\n").collect()
}

fn pretty_json() -> String {
    format!("{:#}\n", serde_json::from_str::<serde_json::Value>(JSON).unwrap())
}

#[track_caller]
fn assert_lines(found: &str, wanted: &str, form: &str) {
    let filled = |text: &str| -> Vec<String> {
        text.lines()
            .map(|line| line.trim_end().to_owned())
            .filter(|line| !line.trim_matches([' ', '-']).is_empty())
            .collect()
    };
    let (found, wanted) = (filled(found), filled(wanted));
    found.iter().zip(&wanted).for_each(|(found, wanted)| assert_eq!(found, wanted, "{form}"));
    assert_eq!(found.len(), wanted.len(), "{form}");
}

#[test]
fn any_prefix_that_lines_share_goes() {
    let prefixes: [fn(usize) -> String; 21] = [
        |n| format!("17:{:02}:{:02}  ", n / 60 % 60, n % 60),
        |n| format!("[2026-12-25T17:09:01.{n}Z] "),
        |n| format!("Dec 25 17:09:01 host job[{n}]: "),
        |n| format!("[{:>4}.{n:06}] ", n / 7),
        |_| "e2e (1.33)\tDump Pods\t2026-12-25T17:09:01.1234567Z ".into(),
        |n| format!("2026-12-25T17:09:01.123456Z 01{} ", ["O", "E"][n % 2]),
        |_| "2026-12-25 17:09:01,123 - INFO - ".into(),
        |_| ">".into(),
        |_| "> > > ".into(),
        |n| format!(">> {n}: "),
        |_| "dump-7d9f8-x2x4z main ".into(),
        |_| "[pod/dump-7d9f8/main] ".into(),
        |_| "dump-1  | ".into(),
        |n| format!("#12 {}.{n} ", n / 9),
        |_| "+".into(),
        |_| "-".into(),
        |_| "< ".into(),
        |n| format!("{n:>6}\t"),
        |n| format!("{n:<6}"),
        |n| format!("{n}:"),
        |n| format!("out/pods.txt{0}{n}{0}", [":", "-"][usize::from(n % 5 > 0)]),
    ];
    for text in [DESCRIBED, YAML, &pretty_json()] {
        for prefix in prefixes {
            assert_lines(&clean(&each_line(text, |n, line| prefix(n) + line)), text, &prefix(1));
        }
    }
}

#[test]
fn a_prefix_goes_from_a_part_of_a_file_and_across_blocks() {
    let long = format!("apiVersion: v1\nkind: List\nitems:\n{}", "- a:\n    b: c\n".repeat(BLOCK / 8));
    let prefixed = each_line(&long, |_, line| format!("job-1 | {line}"));
    assert_lines(&clean(&format!("{YAML}{prefixed}{YAML}")), &format!("{YAML}{long}{YAML}"), "in part");
}

#[test]
fn what_only_looks_like_a_prefix_stays() {
    for text in [
        DESCRIBED,
        YAML,
        JSON,
        "NAMESPACE   NAME   READY   STATUS\nml          a-1    0/1     Error\nml          a-2    0/1     Error\n",
        "NAMESPACE   LAST SEEN   TYPE      REASON\nml          5s          Warning   Failed\nml          6s          Warning   Failed\n",
        "web-1   Warning  Failed  5s  kubelet  oh\nweb-2   Warning  Failed  5s  kubelet  oh\n",
        "2026-01-01T00:00:00.123Z INFO starting\n2026-01-01T00:00:01.123Z ERROR kind: Oops\n2026-01-01T00:00:02.123Z ERROR kind: Bad\n",
        "items:\n- apiVersion: v1\n- apiVersion: v2\n- apiVersion: v3\n",
        "# apiVersion: v1\n# kind: Pod\napiVersion: v1\nkind: Job\n",
        "  fieldsV1:\n    f:metadata:\n    f:spec:\n    f:status:\n",
        "  Target Name:  a\n  Target Namespace:  b\n",
        "  labels:\n    example.com/kind: a\n    example.com/apiVersion: v1\n",
        "data:\n  page: \"a &quot;b&quot;\n    &lt;c&gt; &quot;\"\n  rule: rate(x[5m])\n",
        &"epoch 1/9 loss=0.1 accuracy=0.9 and some more words to fill the line up to 80 ch\n".repeat(5),
    ] {
        assert_lines(&clean(text), text, text.lines().next().unwrap());
    }
}

#[test]
fn quoting_and_a_runners_stamps_go_from_any_text() {
    assert_eq!(clean("> > ValueError: a\n> >   b\n>\n> c\n"), "ValueError: a\n  b\n\nc\n");
    assert_eq!(clean("2026-12-25T17:09:01.1234567Z 12:00:00 ERROR a\n"), "12:00:00 ERROR a\n");
}

#[test]
fn a_diff_leaves_its_new_side() {
    let diff = "@@ -1,3 +1,3 @@\n status:\n-  phase: Running\n+  phase: Failed\n   reason: Evicted\n-x\n";
    assert_lines(&clean(diff), "@@ -1,3 +1,3 @@\nstatus:\n  phase: Failed\n  reason: Evicted\n-x\n", "diff");
}

#[test]
fn colours_and_escapes_go() {
    for escape in ["\x1b", "^[", "\\e", "\\033", "\\u001b", "ESC", "␛", ""] {
        assert_eq!(clean(&format!("{escape}[34;1m\"a\"{escape}[0m: 1\n")), "\"a\": 1\n", "{escape}");
    }
    assert_eq!(clean("<pre>&gt; a:&nbsp;\u{a0}&quot;b&quot; &amp; &lt;none&gt;</pre>"), "a:  \"b\" & <none>");
    assert_eq!(clean("secret “a” not found"), "secret \"a\" not found");
}

fn folded(text: &str, width: usize) -> String {
    each_line(text, |_, line| {
        line.chars().collect::<Vec<_>>().chunks(width).map(String::from_iter).collect::<Vec<_>>().join("\n")
    })
}

#[test]
fn lines_that_a_terminal_broke_are_joined() {
    let stamped = |text: &str| each_line(text, |_, line| format!("17:09:01 {line}"));
    for width in [80, 97, 120, 143] {
        for text in [DESCRIBED, &pretty_json()] {
            assert_lines(&clean(&folded(text, width)), text, &format!("{width}"));
            assert_lines(&clean(&stamped(&folded(text, width))), text, &format!("{width}, then a prefix"));
            assert_lines(&clean(&folded(&stamped(text), width)), text, &format!("a prefix, then {width}"));
        }
    }
    assert_lines(&clean(&folded(YAML, 80)), YAML, "YAML");
}

#[test]
fn line_numbers_stay_true_below_joined_lines() {
    let text = folded(DESCRIBED, 80);
    let names = |text: &str| -> Vec<usize> {
        text.lines().enumerate().filter(|(_, line)| line.starts_with("Name:")).map(|(index, _)| index).collect()
    };
    assert_eq!(names(&clean(&text)), names(&text));
}

#[test]
fn a_message_keeps_its_own_lines() {
    let row =
        "  Warning  FailedMount  5s  kubelet  MountVolume.SetUp failed for volume \"a\" : exit status 32\nmount: no\n";
    let text = format!("Events:\n{row}{row}");
    assert_eq!(clean(&text), text);
}

#[test]
fn plain_json_is_not_looked_into() {
    assert!(is_plain_json(pretty_json().as_bytes()));
    assert!(!is_plain_json(YAML.as_bytes()));
    let long = format!("{{\"a\":\"&lt;{}\"}}\n> b\n", "x".repeat(5 << 20));
    assert!(clean(&long) == long.replace("> b", "b"));
}

//! The passes that collect queries skip long work. Whatever that work reads must have been asked for without it.

use std::path::Path;

use crate::analysis::{self, gangs};
use crate::snapshot::{Selection, Snapshot};
use crate::source::{self, files};

#[test]
fn the_last_pass_needs_nothing_that_the_earlier_ones_did_not_ask_for() {
    let analyses: [fn(&Snapshot); 2] =
        [|snapshot| _ = analysis::diagnose(snapshot), |snapshot| _ = gangs::explain(snapshot)];
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/gangs").read_dir().unwrap();
    let inputs = cases.filter_map(|case| {
        let path = case.unwrap().path();
        Some((source::finish(files::load(std::slice::from_ref(&path), &[], Selection::default()).ok()?), path))
    });
    let inputs: Vec<_> = inputs.collect();
    assert!(inputs.len() >= 10);
    for ((snapshot, path), analyse) in inputs.iter().flat_map(|input| analyses.map(|analyse| (input, analyse))) {
        let asked = snapshot.unanswered_queries(|| analyse(snapshot));
        let mut late = snapshot.queries_made(|| analyse(snapshot));
        late.retain(|query, need| need.is_some() && !asked.contains_key(query));
        assert!(late.is_empty(), "{}: {late:?}", path.display());
    }
}

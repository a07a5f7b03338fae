//! A gang's tasks by verdict, and the nodes by the reason for which they refused, as bars.

use std::collections::BTreeSet;

use crate::gang::message::NodeReason;
use crate::gang::names::fold;
use crate::gang::report::{GroupReport, TaskState};
use crate::report::layout::{Page, shorten};
use crate::text::count;

const MOST_HISTOGRAMS: usize = 2;
const MOST_REASONS: usize = 4;
const LONGEST_REASON: usize = 200;
const LONGEST_BAR: usize = 10;

struct Histogram {
    label: &'static str,
    /// Whose nodes these are, if tasks were refused in more than one way.
    caption: Option<String>,
    rows: Vec<(usize, String)>,
}

pub fn histograms(page: &mut Page, group: &GroupReport) {
    let histograms: Vec<Histogram> = [of_tasks(group)].into_iter().chain(of_nodes(group)).collect();
    let largest = histograms.iter().map(Histogram::largest).max().unwrap_or(0);
    let (bar_width, digits) = (largest.min(LONGEST_BAR), largest.to_string().len());
    for histogram in &histograms {
        histogram.caption.iter().for_each(|caption| page.wrapped("  ", "  ", caption));
        let scale = histogram.largest().max(LONGEST_BAR);
        for (position, (count, what)) in histogram.rows.iter().enumerate() {
            let label = if position == 0 { histogram.label } else { "" };
            let bar = "#".repeat((count * LONGEST_BAR).div_ceil(scale));
            let start = format!("  {label:5}  {bar:bar_width$}  {count:digits$}  ");
            page.wrapped(&start, &" ".repeat(start.len() + 2), what);
        }
    }
}

impl Histogram {
    fn largest(&self) -> usize {
        self.rows.iter().map(|(count, _)| *count).max().unwrap_or(0)
    }
}

fn of_tasks(group: &GroupReport) -> Histogram {
    let states = group.histogram.counts().into_iter().chain([(TaskState::Scheduled, group.scheduled())]);
    let row = |(state, tasks): (TaskState, usize)| (tasks, format!("{state:13}  {}", members(group, state)));
    Histogram { label: "tasks", caption: None, rows: states.filter(|(_, tasks)| *tasks > 0).map(row).collect() }
}

/// The tasks in one state, and the nodes that they have or are promised.
fn members(group: &GroupReport, state: TaskState) -> String {
    let tasks = || group.tasks.iter().filter(|task| task.state == state);
    let nodes: BTreeSet<&str> = tasks().filter_map(|task| task.node.as_deref()).collect();
    let names = fold(tasks().map(|task| task.name.as_str()));
    match nodes.len() {
        0 => names,
        1 | 2 => format!("{names} on {}", fold(nodes)),
        many => format!("{names} on {many} nodes"),
    }
}

fn of_nodes(group: &GroupReport) -> Vec<Histogram> {
    let mut refusals: Vec<(&[NodeReason], Vec<&str>)> = Vec::new();
    for task in group.tasks.iter().filter(|task| !task.node_reasons.is_empty()) {
        match refusals.iter().position(|(reasons, _)| *reasons == task.node_reasons) {
            Some(position) => refusals[position].1.push(&task.name),
            None if refusals.len() < MOST_HISTOGRAMS => refusals.push((&task.node_reasons, vec![&task.name])),
            None => {}
        }
    }
    let needs_captions = refusals.len() > 1;
    let histogram = |(reasons, names): (&[NodeReason], Vec<&str>)| {
        let mut rows: Vec<_> = reasons.iter().map(|entry| (entry.count, bare(&entry.reason))).collect();
        rows.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
        if rows.len() > MOST_REASONS + 1 {
            let rest = rows.split_off(MOST_REASONS);
            rows.push((rest.iter().map(|(count, _)| count).sum(), count(rest.len(), "other reason")));
        }
        Histogram { label: "nodes", caption: needs_captions.then(|| format!("for {}:", fold(names))), rows }
    };
    refusals.into_iter().map(histogram).collect()
}

/// Without the prefix that older Volcano releases put before every reason.
fn bare(reason: &str) -> String {
    shorten(reason.split_once(" predicates failed ").map_or(reason, |(_, rest)| rest), LONGEST_REASON)
}

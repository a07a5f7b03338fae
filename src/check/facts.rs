//! What a check asks of the cluster and of registries, and the replies so far.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::k8s::{Kind, Subject};

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Question {
    /// The resources of one `apiVersion`.
    Resources(String),
    /// The `kind` and `apiVersion` of all that the cluster serves.
    Kinds,
    /// Of a Secret, only whether it exists.
    Get(Subject),
    /// An empty namespace is the whole cluster, and an empty selector everything.
    List {
        kind: Kind,
        namespace: String,
        selector: String,
    },
    Names {
        kind: Kind,
        namespace: String,
    },
    /// Whether a Secret has a key.
    SecretKey(Subject, String),
    DryRun(DryRun),
    /// A `PublishedImage`.
    Image(String),
    /// The tags of an image's repository.
    Tags(String),
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DryRun {
    pub verb: Verb,
    pub api_version: String,
    pub plural: String,
    pub subject: Subject,
    /// JSON.
    pub body: String,
    /// Whether an unknown field is refused, as kubectl has it.
    pub is_strict: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Verb {
    Create,
    StrategicPatch,
    MergePatch,
    Replace,
}

pub enum Reply {
    Found(Value),
    /// With the server's words, if they add anything.
    Absent(String),
    /// The server understood a dry run, and would not store the object.
    Refused(String),
    AlreadyExists,
    /// These credentials may not ask that.
    Denied,
    Failed(String),
    /// Not asked yet.
    Pending,
}

#[derive(Default)]
pub struct Facts {
    replies: HashMap<Question, Reply>,
    unanswered: RefCell<BTreeSet<Question>>,
}

impl Facts {
    pub fn ask(&self, question: Question) -> &Reply {
        self.replies.get(&question).unwrap_or_else(|| {
            self.unanswered.borrow_mut().insert(question);
            &Reply::Pending
        })
    }

    pub fn get(&self, subject: &Subject) -> &Reply {
        self.ask(Question::Get(subject.clone()))
    }

    pub fn list(&self, kind: Kind, namespace: &str, selector: &str) -> &Reply {
        self.ask(Question::List { kind, namespace: namespace.to_owned(), selector: selector.to_owned() })
    }

    pub fn lacks_nothing(&self) -> bool {
        self.unanswered.borrow().is_empty()
    }

    pub fn take_unanswered(&mut self) -> BTreeSet<Question> {
        self.unanswered.take()
    }

    pub fn extend(&mut self, replies: impl IntoIterator<Item = (Question, Reply)>) {
        self.replies.extend(replies);
    }
}

impl Reply {
    pub fn found(&self) -> Option<&Value> {
        if let Self::Found(found) = self { Some(found) } else { None }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent(_))
    }

    /// The items of a list that was read.
    pub fn items(&self) -> &[Value] {
        self.found().and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }
}

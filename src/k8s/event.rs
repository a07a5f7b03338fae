//! An event from either `v1` or `events.k8s.io/v1`.

use jiff::Timestamp;

use super::{Kind, Subject};

api_structs! {
    pub struct Event {
        pub metadata: EventMeta,
        #[serde(alias = "regarding")]
        pub involved_object: EventTarget,
        pub r#type: String,
        pub reason: String,
        #[serde(alias = "note")]
        pub message: String,
        #[serde(alias = "deprecatedCount")]
        pub count: i64,
        #[serde(alias = "deprecatedFirstTimestamp")]
        pub first_timestamp: Option<Timestamp>,
        #[serde(alias = "deprecatedLastTimestamp")]
        pub last_timestamp: Option<Timestamp>,
        pub event_time: Option<Timestamp>,
        pub series: Option<EventSeries>,
    }

    pub struct EventMeta {
        pub name: String,
        pub namespace: String,
        pub creation_timestamp: Option<Timestamp>,
    }

    pub struct EventTarget {
        pub api_version: String,
        pub kind: String,
        pub namespace: String,
        pub name: String,
        pub uid: String,
        pub field_path: String,
    }

    pub struct EventSeries {
        pub count: i64,
        pub last_observed_time: Option<Timestamp>,
    }
}

impl Event {
    /// Past about so many events, the kubelet drops a pod's next ones.
    pub const BURST: i64 = 20;

    pub fn is_warning(&self) -> bool {
        self.r#type == "Warning"
    }

    pub fn first_seen(&self) -> Option<Timestamp> {
        self.first_timestamp.or(self.event_time).or(self.metadata.creation_timestamp)
    }

    pub fn last_seen(&self) -> Option<Timestamp> {
        let in_series = self.series.as_ref().and_then(|series| series.last_observed_time);
        in_series.max(self.last_timestamp).or(self.first_seen())
    }

    pub fn times(&self) -> i64 {
        self.series.as_ref().map_or(0, |series| series.count).max(self.count).max(1)
    }

    /// The container named by a field path such as `spec.containers{main}`.
    pub fn container(&self) -> Option<&str> {
        self.involved_object.field_path.split_once('{')?.1.strip_suffix('}')
    }

    pub fn subject(&self) -> Subject {
        let target = &self.involved_object;
        Subject::new(Kind::of(&target.api_version, &target.kind), &target.namespace, &target.name)
    }
}

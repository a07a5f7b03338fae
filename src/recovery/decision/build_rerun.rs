//! Runs an OpenShift Build again with the same spec.

use super::{Action, DecisionInput, Stop, successor};

pub fn action(input: &DecisionInput) -> Result<Action, Stop> {
    let build = &input.observation.current;
    Ok(Action::Rerun { manifest: successor::manifest(build, build.kind, successor::unchanged_spec(build)) })
}

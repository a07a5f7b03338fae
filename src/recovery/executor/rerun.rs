//! Creates the successor of a finished run.

use super::engine::Engine;
use super::halt::Halt;
use super::preflight::{Needed, rejected};
use crate::cluster::{Permission, Written};
use crate::model::Manifest;
use crate::recovery::decision::Stop;
use crate::recovery::decision::successor::ORIGIN_UID;
use crate::recovery::history::{HISTORY, History};

impl Engine<'_> {
    pub(super) async fn check_rerun(&mut self, mut needed: Needed<'_>, manifest: &Manifest) -> Result<(), Halt> {
        needed.push((Permission::to("create", manifest.kind), ""));
        self.require(needed).await?;
        if let Some(namesake) = self.read(&manifest.subject()).await? {
            return Err(self.name_taken(&namesake));
        }
        match self.objection(manifest, None).await? {
            Some(objection) => Err(rejected(&manifest.subject().local(), &objection)),
            None => Ok(()),
        }
    }

    pub(super) async fn rerun(&self, manifest: &Manifest, history: &History) -> Result<(), Halt> {
        let mut successor = manifest.clone();
        successor.annotate(HISTORY, &history.text());
        match self.cluster.create(&successor).await? {
            Written::Needless(Some(other)) if History::of(&other.meta).as_ref() != Ok(history) => Err(Halt::Overtaken),
            _ => {
                self.say(&format!("created {}", manifest.subject().local()));
                Ok(())
            }
        }
    }

    fn name_taken(&self, namesake: &Manifest) -> Halt {
        if namesake.meta.label(ORIGIN_UID) == Some(self.case.origin_uid()) {
            return Halt::Overtaken;
        }
        Stop::refused(format!("{} exists, and is not a rerun of this one", namesake.subject().local())).into()
    }
}

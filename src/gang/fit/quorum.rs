//! How many tasks a gang needs before any of them may run.

use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Quorum {
    pub min_member: usize,
    pub min_per_role: BTreeMap<String, usize>,
    present: usize,
    present_per_role: BTreeMap<String, usize>,
}

impl Quorum {
    pub fn new(min_member: usize, min_per_role: BTreeMap<String, usize>) -> Self {
        Self { min_member, min_per_role, ..Self::default() }
    }

    pub fn count(&mut self, role: &str, tasks: usize) {
        self.present += tasks;
        *self.present_per_role.entry(role.to_owned()).or_default() += tasks;
    }

    pub fn present(&self) -> usize {
        self.present
    }

    /// The roles that are below their minimum, and by how much.
    pub fn short_roles(&self) -> impl Iterator<Item = (&str, usize)> {
        let present = |role| self.present_per_role.get(role).copied().unwrap_or(0);
        self.min_per_role
            .iter()
            .map(move |(role, least)| (role.as_str(), least.saturating_sub(present(role))))
            .filter(|it| it.1 > 0)
    }

    /// How many more tasks of this role, and of no other, are needed.
    pub fn short_of_role(&self, role: &str) -> usize {
        self.short_roles().find(|(short, _)| *short == role).map_or(0, |(_, tasks)| tasks)
    }

    /// How many more tasks of this role would count toward the quorum.
    pub fn wants(&self, role: &str) -> usize {
        let of_other_roles: usize = self.short_roles().filter(|(short, _)| *short != role).map(|it| it.1).sum();
        self.short() - of_other_roles
    }

    pub fn short(&self) -> usize {
        self.min_member.saturating_sub(self.present).max(self.short_roles().map(|(_, tasks)| tasks).sum())
    }
}

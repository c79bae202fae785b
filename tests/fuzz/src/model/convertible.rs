//! Which classes a link must convert: those that nothing outside its LTO unit touches, or is
//! suspected of touching.
//!
//! This follows the manual's rules from what the generator knows, and shares no code with relvt. It
//! is a lower bound: relvt may prove more.

use super::hierarchy::{ClassId, Hierarchy};
use super::layout::{Layout, ModuleId};
use super::object::WHOLE;
use super::program::FileId;
use itertools::Itertools;

/// What one link is told, and what it can see.
pub struct Setting<'a> {
    pub layout: &'a Layout,
    pub module: ModuleId,
    /// Whether everything is compiled with `-fvisibility=hidden`.
    pub is_hidden: bool,
    /// Whether `--relvt-private` names each file that only this LTO unit has.
    pub declares_private: bool,
    /// The native objects that `--relvt-trust` names.
    pub trusted: Vec<FileId>,
    /// The sources from which a resilient library may lend inline functions. That keeps all the
    /// classes that they see standard.
    pub lenders: Vec<FileId>,
}

impl Setting<'_> {
    pub fn convertible(&self, hierarchy: &Hierarchy) -> Vec<ClassId> {
        let all = 0..hierarchy.classes.len();
        let mut is_free = all.clone().map(|it| self.is_untouched(hierarchy, it)).collect_vec();
        let ties = ties(hierarchy);
        while let Some(&(a, b)) = ties.iter().find(|&&(a, b)| is_free[a] != is_free[b]) {
            (is_free[a], is_free[b]) = (false, false);
        }
        all.filter(|&it| is_free[it] && hierarchy.object(it).is_dynamic(WHOLE)).collect()
    }

    fn is_untouched(&self, hierarchy: &Hierarchy, class: ClassId) -> bool {
        let Self { layout, module, .. } = *self;
        let local_to = hierarchy.classes[class].local_to;
        let seen_by = if local_to.is_some() { local_to.as_slice() } else { &hierarchy.files };
        let is_confined =
            seen_by.iter().all(|it| layout.is_in_unit(*it, module) && !self.lenders.contains(it));
        let has_foreign_code = layout.native_files(module).any(|it| !self.trusted.contains(&it));
        let is_private = self.declares_private && (self.is_hidden || local_to.is_some());
        is_confined
            && (!has_foreign_code || local_to.is_some())
            && (!layout.is_open() || is_private)
    }
}

/// The pairs of a class and a base that can only convert together. A base with no vptr counts if a
/// pointer to a virtual member may be cast to it.
fn ties(hierarchy: &Hierarchy) -> Vec<(ClassId, ClassId)> {
    let classes = hierarchy.classes.iter().enumerate();
    let pairs = classes.flat_map(|(id, it)| it.bases.iter().map(move |base| (id, base.class)));
    let binds = |base| hierarchy.uses.member_pointers || hierarchy.object(base).is_dynamic(WHOLE);
    pairs.filter(|&(_, base)| binds(base)).collect()
}

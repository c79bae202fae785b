//! Causes that come from code that will not follow the contract: stock libraries, plugins and
//! programs, and stock objects within a module.
//!
//! Such code can include any header, so its mere presence keeps the classes of headers standard,
//! unless the user trusts it. A class of a source file stays only on evidence that the code has it.

use super::summary::{Cause, Class, Hierarchy};
use crate::Demangle;
use crate::evidence::{Input, InputKind};
use crate::facts::ClassName;
use crate::options::Globs;
use crate::prove::{NameIndex, is_trusted};
use crate::verdict::{Reason, Witness};
use itertools::Itertools;
use rustc_hash::FxHashMap;

pub(super) struct Outsiders<'a> {
    pub binaries: Vec<&'a Input>,
    /// As in [`super::summary::Summary::foreign`].
    pub objects: Vec<&'a str>,
    pub keep: &'a Globs,
    pub trust: &'a Globs,
    pub demangle: Demangle<'a>,
}

/// Whether `--trust` covers an object that a summary names, which lacks its directory if the link
/// gave none.
pub(super) fn trusts_object(trust: &Globs, name: &str) -> bool {
    let member = name.strip_suffix(')').and_then(|it| it.rsplit_once('('));
    let mut names =
        member.into_iter().flat_map(|(archive, member)| [archive, member]).chain([name]);
    names.any(|it| trust.match_path(it) || trust.match_path(&format!("/{it}")))
}

impl Outsiders<'_> {
    /// Adds to the causes of each hierarchy, and sorts them.
    pub fn add_causes(&self, hierarchies: &mut [Hierarchy]) {
        for (at, cause) in self.evidence(hierarchies) {
            hierarchies[at].causes.push(cause);
        }
        let doubted = self.binaries.iter().filter(|it| !is_trusted(it, self.trust)).collect_vec();
        let unreadable = doubted.iter().find_map(|it| match &it.kind {
            InputKind::Unreadable(why) => Some(Witness::new(Some(&it.module), Some(why))),
            _ => None,
        });
        let object = self.objects.iter().find(|it| !trusts_object(self.trust, it));
        let object = object.map(|it| super::describe::file_name(it));
        let cxx = doubted.iter().find(|it| it.may_be_cxx()).map(|it| &*it.module).or(object);
        for hierarchy in hierarchies {
            let leaks_member_pointers = hierarchy.leaks_member_pointers();
            let mut add = |reason, wanted: &dyn Fn(&Class) -> bool, witness| {
                let class = hierarchy.classes.iter().position(wanted);
                hierarchy.causes.extend(class.map(|class| Cause { reason, class, witness }));
            };
            add(Reason::KeepList, &|it| self.keep.match_class(&it.name), Witness::default());
            if let Some(witness) = &unreadable {
                add(Reason::Unreadable, &|_| true, witness.clone());
            }
            if cxx.is_some() {
                let witness = || Witness::new(cxx, None);
                add(Reason::ForeignCode, &|it| it.in_header && !it.is_promised, witness());
                add(Reason::InInterface, &|it| it.is_in_interface, witness());
                if leaks_member_pointers {
                    add(Reason::MemberPointerEscapes, &|_| true, witness());
                }
            }
            hierarchy.causes.sort_by_key(|it| it.reason);
        }
    }

    /// The first sign, for each hierarchy, that a binary has or uses one of its classes.
    fn evidence(&self, hierarchies: &[Hierarchy]) -> FxHashMap<usize, Cause> {
        let classes = hierarchies.iter().enumerate().flat_map(|(at, hierarchy)| {
            hierarchy.classes.iter().enumerate().map(move |(class, it)| ((at, class), it))
        });
        let classes = classes.filter(|(_, it)| !it.is_runtime && !self.binaries.is_empty());
        let by_key = classes
            .clone()
            .map(|(id, it)| (it.key.split('.').next().unwrap_or_default(), id))
            .into_group_map();
        let external = classes.filter(|(_, it)| !it.is_internal);
        let name = |(at, class): (usize, usize)| hierarchies[at].classes[class].name.clone();
        let external = external.map(|(id, it)| (id, &it.identifiers, &it.argument_identifiers));
        let index = NameIndex::new(external, &name, self.demangle);

        let mut found = FxHashMap::default();
        for binary in &self.binaries {
            let mut add = |(at, class), sign: &str| {
                found.entry(at).or_insert_with(|| {
                    let witness = Witness::new(Some(&binary.module), Some(&(self.demangle)(sign)));
                    Cause { reason: Reason::NamedOutside, class, witness }
                });
            };
            for symbol in &binary.symbols {
                index
                    .in_symbol(&symbol.name)
                    .into_iter()
                    .for_each(|it| add(it.class, &symbol.name));
            }
            for name in &binary.debug_types {
                index.in_debug_type(name).into_iter().for_each(|it| add(it, name));
            }
            for name in &binary.type_names {
                let named = by_key.get(&*ClassName::external(name).key()).into_iter().flatten();
                named.for_each(|&it| add(it, &format!("_ZTS{name}")));
            }
        }
        found
    }
}

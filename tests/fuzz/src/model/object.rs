//! The subobjects of a complete object, and what the standard says about them.
//!
//! They form a graph with one node for each virtual base, and one for each path to any other
//! base. Ambiguity, access, final overriders and `dynamic_cast` are all questions about it.

use super::hierarchy::{Access, Base, Class, ClassId, MethodId};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::ops::Range;

/// An index into an object's subobjects.
pub type Part = usize;
/// The complete object.
pub const WHOLE: Part = 0;

pub struct Object<'a> {
    classes: &'a [Class],
    nodes: Vec<Node>,
}

struct Node {
    class: ClassId,
    bases: Vec<(Base, Part)>,
}

impl<'a> Object<'a> {
    pub fn new(classes: &'a [Class], class: ClassId) -> Self {
        let mut object = Self { classes, nodes: Vec::new() };
        object.add(class, &mut BTreeMap::new());
        object
    }

    fn add(&mut self, class: ClassId, virtual_bases: &mut BTreeMap<ClassId, Part>) -> Part {
        let part = self.nodes.len();
        self.nodes.push(Node { class, bases: Vec::new() });
        for &base in &self.classes[class].bases {
            let shared = virtual_bases.get(&base.class).copied().filter(|_| base.is_virtual);
            let inner = shared.unwrap_or_else(|| self.add(base.class, virtual_bases));
            if base.is_virtual {
                virtual_bases.insert(base.class, inner);
            }
            self.nodes[part].bases.push((base, inner));
        }
        part
    }

    pub fn parts(&self) -> Range<Part> {
        0..self.nodes.len()
    }

    pub fn class_id(&self, part: Part) -> ClassId {
        self.nodes[part].class
    }

    pub fn class(&self, part: Part) -> &'a Class {
        &self.classes[self.class_id(part)]
    }

    /// The subobjects on a way down from `outer` to `inner` over bases that `allow` accepts,
    /// innermost first and without `outer`.
    fn path_over(&self, outer: Part, inner: Part, allow: fn(&Base) -> bool) -> Option<Vec<Part>> {
        if outer == inner {
            return Some(Vec::new());
        }
        self.nodes[outer].bases.iter().filter(|(base, _)| allow(base)).find_map(|&(_, next)| {
            let mut path = self.path_over(next, inner, allow)?;
            path.push(next);
            Some(path)
        })
    }

    /// A chain of direct bases, innermost first and without `outer`.
    pub fn path(&self, outer: Part, inner: Part) -> Option<Vec<Part>> {
        self.path_over(outer, inner, |_| true)
    }

    /// A subobject contains itself.
    pub fn contains(&self, outer: Part, inner: Part) -> bool {
        self.path(outer, inner).is_some()
    }

    pub fn within(&self, outer: Part) -> impl Iterator<Item = Part> {
        self.parts().filter(move |&inner| self.contains(outer, inner))
    }

    fn is_public(&self, outer: Part, inner: Part) -> bool {
        self.path_over(outer, inner, |base| base.access == Access::Public).is_some()
    }

    fn is_unambiguous(&self, outer: Part, inner: Part) -> bool {
        self.within(outer).all(|it| it == inner || self.class_id(it) != self.class_id(inner))
    }

    /// Whether a pointer to `outer` converts to a pointer to `inner` in any code.
    pub fn converts(&self, outer: Part, inner: Part) -> bool {
        self.is_public(outer, inner) && self.is_unambiguous(outer, inner)
    }

    /// Whether member pointers convert between the two classes, in either direction.
    pub fn converts_members(&self, outer: Part, inner: Part) -> bool {
        self.converts(outer, inner) && self.path_over(outer, inner, |it| !it.is_virtual).is_some()
    }

    /// A direct base that is also an indirect one cannot be named.
    pub fn has_ambiguous_direct_base(&self) -> bool {
        self.nodes[WHOLE].bases.iter().any(|&(_, part)| !self.is_unambiguous(WHOLE, part))
    }

    /// Clang lets a class destroy only the virtual bases that it can convert to.
    pub fn has_inaccessible_virtual_base(&self) -> bool {
        let is_accessible = |part| {
            self.nodes[WHOLE].bases.iter().any(|&(_, direct)| {
                self.path_over(direct, part, |it| it.access != Access::Private).is_some()
            })
        };
        let mut bases = self.nodes.iter().flat_map(|it| &it.bases);
        bases.any(|&(base, part)| base.is_virtual && !is_accessible(part))
    }

    pub fn is_polymorphic(&self, part: Part) -> bool {
        self.class(part).virtual_destructor
            || self.within(part).any(|it| !self.class(it).virtuals.is_empty())
    }

    /// Whether it has a vptr.
    pub fn is_dynamic(&self, part: Part) -> bool {
        let mut bases = self.within(part).flat_map(|it| &self.class(it).bases);
        self.is_polymorphic(part) || bases.any(|it| it.is_virtual)
    }

    /// Only for an object with no virtual base, where no two bases share a vptr.
    pub fn has_several_vptrs(&self) -> bool {
        let dynamic_bases = |it: &Node| it.bases.iter().filter(|it| self.is_dynamic(it.1)).count();
        self.nodes.iter().any(|it| dynamic_bases(it) > 1)
    }

    pub fn declarers(&self, method: MethodId) -> impl Iterator<Item = Part> {
        self.parts().filter(move |&it| self.class(it).virtuals.contains_key(&method))
    }

    /// The one of `parts` that contains all the others.
    fn dominant(&self, parts: impl Iterator<Item = Part>) -> Option<Part> {
        let parts = parts.collect_vec();
        parts.iter().copied().find(|&outer| parts.iter().all(|&it| self.contains(outer, it)))
    }

    /// The final overrider of a method that `declarer` declares; none if there are several.
    pub fn overrider(&self, declarer: Part, method: MethodId) -> Option<Part> {
        self.dominant(self.declarers(method).filter(|&it| self.contains(it, declarer)))
    }

    /// Whether a virtual call of a method that `declarer` declares ends in a definition.
    pub fn is_implemented(&self, declarer: Part, method: MethodId) -> bool {
        self.overrider(declarer, method)
            .is_some_and(|it| self.class(it).virtuals[&method].is_some())
    }

    pub fn is_abstract(&self) -> bool {
        self.parts().any(|it| self.class(it).virtuals.keys().any(|&m| !self.is_implemented(it, m)))
    }

    /// Whether `pointer->method()` is valid and defined, for a pointer to `part`.
    pub fn can_call(&self, part: Part, method: MethodId) -> bool {
        self.dominant(self.declarers(method).filter(|&it| self.contains(part, it)))
            .is_some_and(|found| self.converts(part, found) && self.is_implemented(found, method))
    }

    /// The run-time check of [expr.dynamic.cast]: first down, then across.
    pub fn cast_succeeds(&self, from: Part, to: ClassId) -> bool {
        let targets = || self.parts().filter(|&it| self.class_id(it) == to);
        let derived = targets().filter(|&it| self.contains(it, from)).exactly_one();
        derived.is_ok_and(|it| self.is_public(it, from))
            || self.is_public(WHOLE, from) && targets().any(|it| self.converts(WHOLE, it))
    }
}

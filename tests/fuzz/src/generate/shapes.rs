//! Draws the classes of a hierarchy. A class is drawn freely, given the overriders that it must
//! have, and drawn again if C++ still forbids it.

use super::{Dice, placement};
use crate::model::hierarchy::{
    Access, Base, Class, ClassId, Hierarchy, Home, Method, MethodId, Parameters, Reach, Returns,
    Role, Uses,
};
use crate::model::layout::{Layout, Placement};
use crate::model::object::WHOLE;
use crate::model::program::FileId;
use itertools::Itertools;

/// Construction vtables grow with the square of this.
const MAX_SUBOBJECTS: usize = 9;

pub fn hierarchy(dice: &mut Dice, index: usize, layout: &Layout, rtti: bool) -> Hierarchy {
    // The hierarchies take turns, so that no file is empty.
    let (role, files) = placement::hierarchy(dice, layout, index % layout.placements.len());
    let is_resilient = matches!(role, Role::Resilient(_));
    let reach = if files.iter().map(|&it| layout.placements[it].module).all_equal() {
        Reach::OneOutput
    } else if is_resilient {
        Reach::Exported
    } else if layout.is_product {
        dice.weighted(&[(3, Reach::Exported), (1, Reach::Interface)])
    } else {
        dice.one_of(&[Reach::Exported, Reach::Interface])
    };
    let has_identity = reach != Reach::Interface;
    let uses = Uses {
        casts: rtti && has_identity && dice.percent(65),
        void_casts: dice.percent(35),
        typeid: rtti && has_identity && dice.percent(35),
        exceptions: has_identity && dice.percent(25),
        // A client may not take a pointer to a virtual member of a resilient class.
        member_pointers: !is_resilient && dice.percent(40),
    };
    let methods = (0..dice.number(2..=5)).map(|_| method(dice)).collect();
    let name = format!("H{index}");
    let is_provider = |&it: &FileId| reach == Reach::OneOutput || !layout.is_in_plugin(it);
    let providers = files.iter().copied().filter(is_provider).collect_vec();
    let homes = match role {
        Role::Resilient(library) => {
            layout.files(Placement::unit_of(library)).filter(|it| files.contains(it)).collect()
        }
        _ => providers.clone(),
    };
    let (classes, witnesses) = Default::default();
    let hierarchy =
        Hierarchy { name, files, providers, reach, role, uses, methods, classes, witnesses };

    let count = dice.number(4..=7);
    let in_header = if role == Role::Mappable {
        count
    } else if hierarchy.files.len() == 1 && dice.percent(45) {
        0
    } else {
        count - dice.number(0..=count / 2)
    };
    let virtual_bases = if role == Role::Ordinary { dice.one_of(&[0, 35, 70]) } else { 0 };
    let non_public_bases = dice.one_of(&[0, 15, 35]);
    let mut shaper = Shaper { dice, hierarchy, homes, virtual_bases, non_public_bases };
    for index in 0..count {
        let local_to = (index >= in_header).then(|| shaper.dice.one_of(&shaper.hierarchy.files));
        while !shaper.try_class(local_to) {
            shaper.hierarchy.classes.pop();
        }
    }
    let Shaper { dice, mut hierarchy, .. } = shaper;
    let witnesses = hierarchy.files.iter().filter_map(|&it| witness(dice, &hierarchy, it));
    hierarchy.witnesses = witnesses.unique().collect();
    hierarchy
}

/// A class with a vptr that a file can construct.
fn witness(dice: &mut Dice, hierarchy: &Hierarchy, file: FileId) -> Option<ClassId> {
    dice.late(hierarchy.classes.iter().positions(|it| it.is_visible_in(Some(file))).filter(|&it| {
        let object = hierarchy.object(it);
        object.is_dynamic(WHOLE) && !object.is_abstract()
    }))
}

fn method(dice: &mut Dice) -> Method {
    use {Parameters::*, Returns::*};
    let returns = dice.weighted(&[(2, Void), (3, Int), (1, Double), (2, Struct), (2, Covariant)]);
    // Clang cannot always make a thunk that both forwards `...` and adjusts the result.
    let variadic = usize::from(returns != Covariant);
    let parameters = dice.weighted(&[(6, One), (1, Floating), (1, Many), (variadic, Variadic)]);
    Method { returns, parameters, may_be_pure: dice.percent(40), may_be_called: dice.percent(80) }
}

struct Shaper<'a> {
    dice: &'a mut Dice,
    hierarchy: Hierarchy,
    /// The sources that may define the members of a class in the header.
    homes: Vec<FileId>,
    /// Chances, in percent.
    virtual_bases: u32,
    non_public_bases: u32,
}

impl Shaper<'_> {
    /// Adds a class, and says whether it is valid.
    fn try_class(&mut self, local_to: Option<FileId>) -> bool {
        let id = self.hierarchy.classes.len();
        let class = self.class_without_virtuals(local_to);
        let is_plain = class.bases.is_empty() && !class.virtual_destructor && self.dice.percent(25);
        self.hierarchy.classes.push(class);
        let object = self.hierarchy.object(id);
        if object.parts().len() > MAX_SUBOBJECTS
            || object.has_ambiguous_direct_base()
            || object.has_inaccessible_virtual_base()
        {
            return false;
        }
        if !is_plain && !(0..self.hierarchy.methods.len()).all(|it| self.try_virtual(it)) {
            return false;
        }
        let is_resilient = matches!(self.hierarchy.role, Role::Resilient(_)) && local_to.is_none();
        let has_several_vptrs = self.hierarchy.object(id).has_several_vptrs();
        let class = &mut self.hierarchy.classes[id];
        // relvt refuses a resilient class with thunks and no vtable in the library, and a final one
        // with several vptrs. The first class has a vtable, so that the library describes something.
        if is_resilient && (has_several_vptrs || id == 0) {
            return class.has_key_function();
        }
        // Clang casts to a final class by comparing vptrs, which needs the vtable to be unique.
        let is_unique = self.hierarchy.reach == Reach::OneOutput
            || local_to.is_some()
            || class.has_key_function();
        class.is_final = is_unique && id >= 2 && self.dice.percent(20);
        true
    }

    fn class_without_virtuals(&mut self, local_to: Option<FileId>) -> Class {
        let bases = self.bases(local_to);
        let classes = &self.hierarchy.classes;
        // Each source counts its own classes from zero, so that their names collide.
        let number = classes.iter().filter(|it| it.local_to == local_to).count();
        let kind = if local_to.is_some() { 'L' } else { 'C' };
        let inherits_destructor = bases.iter().any(|it| classes[it.class].virtual_destructor);
        let destructor = self.dice.percent(35).then(|| self.home(local_to));
        Class {
            name: format!("{}{kind}{number}", self.hierarchy.name),
            local_to,
            bases,
            is_final: false,
            field: self.dice.percent(60).then(|| self.dice.one_of(&["char", "int", "long"])),
            virtuals: Default::default(),
            constructor: self.dice.percent(30).then(|| self.home(local_to)),
            destructor,
            virtual_destructor: inherits_destructor
                || destructor.is_some() && self.dice.percent(75),
        }
    }

    fn bases(&mut self, local_to: Option<FileId>) -> Vec<Base> {
        let mut bases: Vec<Base> = Vec::new();
        // Most second bases would be ambiguous, and drawn again, without a second root.
        let root = if self.hierarchy.classes.len() == 1 { 16 } else { 1 };
        for _ in 0..self.dice.weighted(&[(root, 0), (4, 1), (10, 2), (3, 3)]) {
            let classes = self.hierarchy.classes.iter();
            let open = classes.positions(|it| !it.is_final && it.is_visible_in(local_to));
            let unused = open.filter(|&class| bases.iter().all(|it| it.class != class));
            let Some(class) = self.dice.any(unused) else { break };
            let access = if self.dice.percent(self.non_public_bases) {
                self.dice.one_of(&[Access::Protected, Access::Private])
            } else {
                Access::Public
            };
            bases.push(Base { class, is_virtual: self.dice.percent(self.virtual_bases), access });
        }
        bases
    }

    /// Perhaps declares a method in the newest class. Fails if it must and cannot.
    fn try_virtual(&mut self, id: MethodId) -> bool {
        let class = self.hierarchy.classes.len() - 1;
        let (object, method) = (self.hierarchy.object(class), &self.hierarchy.methods[id]);
        let inherited = object.declarers(id).collect_vec();
        let must = inherited.iter().any(|&it| object.overrider(it, id).is_none());
        let can = method.returns != Returns::Covariant
            || inherited.iter().all(|&it| object.converts(WHOLE, it));
        if !can {
            return !must;
        }
        let is_root = object.parts().len() == 1;
        let is_pure = inherited.iter().any(|&it| !object.is_implemented(it, id));
        let chance = match (is_root, is_pure) {
            (true, _) => 60,
            (_, true) => 80,
            _ => 30,
        };
        if must || self.dice.percent(chance) {
            let pure = method.may_be_pure && self.dice.percent(if is_root { 60 } else { 10 });
            let home = (!pure).then(|| self.home(self.hierarchy.classes[class].local_to));
            self.hierarchy.classes[class].virtuals.insert(id, home);
        }
        true
    }

    fn home(&mut self, local_to: Option<FileId>) -> Home {
        if self.hierarchy.reach == Reach::Interface || self.dice.percent(55) {
            return Home::Inline;
        }
        Home::Source(local_to.unwrap_or_else(|| self.dice.one_of(&self.homes)))
    }
}

//! Draws the classes of a hierarchy. A class is drawn freely, given the overriders that it must
//! have, and drawn again if C++ still forbids it.

use super::Dice;
use crate::model::hierarchy::{
    Access, Base, Class, Hierarchy, Home, Method, MethodId, Parameters, Reach, Returns, Uses,
};
use crate::model::object::WHOLE;
use crate::model::program::{FileId, Placement};
use itertools::Itertools;

/// Construction vtables grow with the square of this.
const MAX_SUBOBJECTS: usize = 9;

pub fn hierarchy(dice: &mut Dice, index: usize, placements: &[Placement], rtti: bool) -> Hierarchy {
    // The hierarchies take turns, so that no file is empty.
    let first = index % placements.len();
    let files = (0..placements.len()).filter(|&it| it == first || dice.percent(50)).collect_vec();
    let reach = if files.iter().map(|&it| placements[it].output()).all_equal() {
        Reach::OneOutput
    } else {
        dice.one_of(&[Reach::Exported, Reach::Interface])
    };
    let has_identity = reach != Reach::Interface;
    let uses = Uses {
        casts: rtti && has_identity && dice.percent(65),
        void_casts: dice.percent(35),
        typeid: rtti && has_identity && dice.percent(35),
        exceptions: has_identity && dice.percent(25),
        member_pointers: dice.percent(40),
    };
    let methods = (0..dice.number(2..=5)).map(|_| method(dice)).collect();
    let name = format!("H{index}");
    let hierarchy = Hierarchy { name, files, reach, uses, methods, classes: Vec::new() };

    let count = dice.number(4..=7);
    let in_header = if hierarchy.files.len() == 1 && dice.percent(45) {
        0
    } else {
        count - dice.number(0..=count / 2)
    };
    let virtual_bases = dice.one_of(&[0, 35, 70]);
    let non_public_bases = dice.one_of(&[0, 15, 35]);
    let mut shaper = Shaper { dice, hierarchy, virtual_bases, non_public_bases };
    for index in 0..count {
        let local_to = (index >= in_header).then(|| shaper.dice.one_of(&shaper.hierarchy.files));
        while !shaper.try_class(local_to) {
            shaper.hierarchy.classes.pop();
        }
    }
    shaper.hierarchy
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
        // Clang casts to a final class by comparing vptrs, which needs the vtable to be unique.
        let class = &mut self.hierarchy.classes[id];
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
        Home::Source(local_to.unwrap_or_else(|| self.dice.one_of(&self.hierarchy.files)))
    }
}

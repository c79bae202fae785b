//! Writes statements that read an object's vtables. The generator always knows the dynamic type,
//! so it only writes what is defined; the compiler mostly does not.

use super::code::Writer;
use crate::model::hierarchy::{Class, MethodId};
use crate::model::object::{Object, Part, WHOLE};
use crate::model::program::FileId;
use itertools::{Itertools, iproduct};
use std::ops::RangeInclusive;

/// A pointer to one subobject, as code in one file has it.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub object: &'a Object<'a>,
    pub part: Part,
    pub pointer: &'a str,
    /// None is the header.
    pub file: Option<FileId>,
}

impl<'a> View<'a> {
    fn class(&self) -> &'a Class {
        self.object.class(self.part)
    }

    /// A pointer to a base. Going one base at a time avoids ambiguity, C-style casts ignore
    /// access, and `::` avoids injected class names, which can be private.
    pub fn upcast(&self, to: Part) -> String {
        let path = self.object.path(self.part, to).expect("the subobject is a base");
        let casts = path.iter().map(|&it| format!("(::{}*)", self.object.class(it).name)).join("");
        if path.is_empty() { self.pointer.into() } else { format!("({casts}{})", self.pointer) }
    }
}

#[derive(Clone, Copy)]
enum Action {
    Call,
    EitherCall,
    MemberCall,
    Cast,
    VoidCast,
    Typeid,
}

impl Writer<'_> {
    /// Statements on the subobject in view and on its bases.
    pub fn actions(&mut self, view: View, count: RangeInclusive<usize>) -> Vec<String> {
        let count = self.dice.number(count);
        // Not every action fits every subobject.
        let attempts = (0..4 * count)
            .map(|_| if self.dice.percent(10) { self.hand_over(view) } else { self.action(view) });
        attempts.flatten().take(count).collect()
    }

    fn action(&mut self, outer: View) -> Option<String> {
        let part = self.dice.late(outer.object.within(outer.part))?;
        let view = View { part, pointer: &outer.upcast(part), ..outer };
        let uses = self.hierarchy.uses;
        let has_rtti = view.object.is_polymorphic(part);
        let weight = |weight, possible| if possible { weight } else { 0 };
        match self.dice.weighted(&[
            (7, Action::Call),
            (1, Action::EitherCall),
            (weight(5, uses.member_pointers), Action::MemberCall),
            (weight(10, has_rtti && uses.casts), Action::Cast),
            (weight(2, has_rtti && uses.void_casts), Action::VoidCast),
            (weight(3, has_rtti && uses.typeid), Action::Typeid),
        ]) {
            Action::Call => self.any_call(view),
            Action::EitherCall => self.either_call(view, outer),
            Action::MemberCall => self.member_call(view),
            Action::Cast => self.cast(view),
            Action::VoidCast => Some(self.void_cast(view)),
            Action::Typeid => self.typeid(view),
        }
    }

    pub fn mostly_hidden(&mut self, value: &str) -> String {
        if self.dice.percent(80) { format!("hide({value})") } else { value.into() }
    }

    pub fn call(&mut self, pointer: &str, id: MethodId) -> String {
        let method = &self.hierarchy.methods[id];
        let receiver = self.mostly_hidden(pointer);
        method.show_result(pointer, &format!("{receiver}->m{id}({})", method.arguments(self.dice)))
    }

    fn any_call(&mut self, view: View) -> Option<String> {
        let methods = self.hierarchy.methods.iter().positions(|it| it.may_be_called);
        let method = self.dice.any(methods.filter(|&it| view.object.can_call(view.part, it)))?;
        Some(self.call(view.pointer, method))
    }

    /// Tempts the optimiser to merge the slot loads of two classes.
    fn either_call(&mut self, first: View, second: View) -> Option<String> {
        let (first, second) = (self.any_call(first)?, self.any_call(second)?);
        Some(format!("if (hide({})) {first}\nelse {second}", self.dice.percent(50)))
    }

    /// Calls through a pointer to a virtual of the class in view, of a base, or of a derived class.
    fn member_call(&mut self, view: View) -> Option<String> {
        let View { object, part, .. } = view;
        let methods = self.hierarchy.methods.iter().positions(|it| it.may_be_called);
        let (id, owner) =
            self.dice.any(iproduct!(methods, object.parts()).filter(|&(id, it)| {
                object.class(it).virtuals.contains_key(&id)
                    && object.class(it).is_visible_in(view.file)
                    && object.is_implemented(it, id)
                    && (object.converts_members(part, it) || object.converts_members(it, part))
            }))?;
        let (method, owner) = (&self.hierarchy.methods[id], object.class(owner));
        let name = format!("::{}", owner.name);
        let signature = format!("{}({})", method.return_type(&name), method.parameter_list());
        let member_type = format!("Member<{signature}, ::{}>", view.class().name);
        let mut member = format!("static_cast<{member_type}>(&{name}::m{id})");
        if owner.local_to.is_none() && view.class().local_to.is_none() && self.dice.percent(35) {
            let (getter, file) =
                (self.fresh("member"), self.dice.one_of(&self.hierarchy.providers));
            let body = [format!("return {member};")];
            self.share_function(file, &format!("{member_type} {getter}()"), &body);
            member = format!("{getter}()");
        }
        let (receiver, member) = (self.mostly_hidden(view.pointer), self.mostly_hidden(&member));
        let call = format!("({receiver}->*{member})({})", method.arguments(self.dice));
        Some(method.show_result(view.pointer, &call))
    }

    /// Casts to any class but a base: mostly to one that the object has, in whatever way.
    fn cast(&mut self, view: View) -> Option<String> {
        let View { object, part, pointer, file } = view;
        let classes = &self.hierarchy.classes;
        let is_within = |outer, class| object.within(outer).any(|it| object.class_id(it) == class);
        let targets = classes.iter().positions(|it| it.is_visible_in(file));
        let (present, absent): (Vec<_>, Vec<_>) =
            targets.filter(|&it| !is_within(part, it)).partition(|&it| is_within(WHOLE, it));
        let targets = if self.dice.percent(70) { present } else { absent };
        let target = self.dice.any(targets)?;

        let (label, to) = (self.fresh("cast"), &classes[target].name);
        let operand = self.mostly_hidden(pointer);
        let cast = if self.hierarchy.uses.exceptions && self.dice.percent(25) {
            format!("cast_reference<::{to}>({operand})")
        } else {
            format!("dynamic_cast<::{to}*>({operand})")
        };
        let succeeds = object.cast_succeeds(part, target);
        Some(format!("show_cast(\"{label}\", {pointer}, {cast}, {succeeds});"))
    }

    fn void_cast(&mut self, View { pointer, .. }: View) -> String {
        let operand = self.mostly_hidden(pointer);
        format!("show_offset(\"top\", {pointer}, dynamic_cast<void*>({operand}));")
    }

    fn typeid(&mut self, view: View) -> Option<String> {
        let dynamic = format!("typeid(*{})", self.mostly_hidden(view.pointer));
        if self.dice.percent(50) {
            return Some(format!("printf(\"typeid %s\\n\", {dynamic}.name());"));
        }
        let whole = view.object.class(WHOLE);
        let other = if whole.is_visible_in(view.file) && self.dice.percent(50) {
            whole
        } else {
            // libstdc++ takes Clang's internal classes of one name for one class, unless the
            // optimiser gets there first.
            let classes = self.hierarchy.classes.iter();
            let others = classes.filter(|it| it.is_visible_in(view.file) && it.name != whole.name);
            self.dice.any(others)?
        };
        Some(format!("printf(\"same %d\\n\", {dynamic} == typeid(::{}));", other.name))
    }

    /// Passes the object to a function, often in another file.
    fn hand_over(&mut self, outer: View) -> Option<String> {
        let object = outer.object;
        let shared = object.within(outer.part).filter(|&it| object.class(it).local_to.is_none());
        let (part, file) = (self.dice.late(shared)?, self.dice.one_of(&self.hierarchy.providers));
        let view = View { object, part, pointer: "p", file: Some(file) };
        let body = (0..2).filter_map(|_| self.action(view)).collect_vec();
        let name = self.fresh("use");
        self.share_function(file, &format!("void {name}({}* p)", view.class().name), &body);
        Some(format!("{name}({});", outer.upcast(part)))
    }
}

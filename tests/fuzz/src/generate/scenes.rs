//! Writes the life of an object: how it is made, the actions on it, and how it ends. One file may
//! make an object for another, which then knows only a base of it.

use super::actions::View;
use super::code::{Writer, block};
use crate::model::object::{Object, WHOLE};
use crate::model::program::FileId;
use itertools::Itertools;
use std::ops::RangeInclusive;

const ACTIONS: RangeInclusive<usize> = 3..=6;

impl Writer<'_> {
    /// Defines the function that `main` calls to run a file's scenes, and returns its name.
    pub fn entry(&mut self, file: FileId, exported: bool) -> String {
        let count = if self.hierarchy.files.len() == 1 { 3 } else { 2 };
        let mut scenes = (0..4 * count).filter_map(|_| self.scene(file)).take(count).collect_vec();
        let witnesses = self.hierarchy.witnesses.iter().map(|&it| &self.hierarchy.classes[it]);
        let witnesses = witnesses.filter(|it| it.is_visible_in(Some(file)));
        scenes.extend(witnesses.map(|it| format!("hide(new {});", it.name)));
        let (name, api) = (self.fresh("run"), if exported { "API " } else { "" });
        self.define(Some(file), &format!("{api}void {name}()"), &scenes);
        name
    }

    fn scene(&mut self, file: FileId) -> Option<String> {
        let class = self.dice.late(0..self.hierarchy.classes.len())?;
        let object = self.hierarchy.object(class);
        if object.is_abstract() {
            return None;
        }
        let anywhere = self.dice.one_of(&self.hierarchy.providers);
        let maker = object.class(WHOLE).local_to.unwrap_or(anywhere);
        if maker != file && !self.hierarchy.providers.contains(&maker) {
            None
        } else if self.hierarchy.uses.exceptions && self.dice.percent(40) {
            self.thrown(&object, maker, file)
        } else if maker != file || self.dice.percent(25) {
            self.made_by_factory(&object, maker, file)
        } else {
            Some(self.made_here(&object, file))
        }
    }

    fn made_here(&mut self, object: &Object, file: FileId) -> String {
        let name = &object.class(WHOLE).name;
        let view = View { object, part: WHOLE, pointer: "p", file: Some(file) };
        let on_heap = self.dice.percent(50);
        let mut body = vec![if on_heap {
            format!("auto* p = new {name};")
        } else {
            // A static object without a constructor has its vptrs in its initialiser.
            let storage = self.dice.one_of(&["", "static "]);
            format!("{storage}{name} object, *p = &object;")
        }];
        body.extend(self.actions(view, ACTIONS));
        if on_heap {
            body.extend(self.delete(view));
        }
        block(&body)
    }

    fn made_by_factory(&mut self, object: &Object, maker: FileId, file: FileId) -> Option<String> {
        let part =
            self.dice.late(object.parts().filter(|&it| object.class(it).local_to.is_none()))?;
        let (factory, new) = (self.fresh("make"), format!("new {}", object.class(WHOLE).name));
        let made = View { object, part: WHOLE, pointer: &new, file: Some(maker) }.upcast(part);
        let head = format!("{}* {factory}()", object.class(part).name);
        self.share_function(maker, &head, &[format!("return {made};")]);

        let view = View { object, part, pointer: "p", file: Some(file) };
        let mut body = vec![format!("auto* p = {factory}();")];
        body.extend(self.actions(view, ACTIONS));
        body.extend(self.delete(view));
        Some(block(&body))
    }

    fn thrown(&mut self, object: &Object, maker: FileId, file: FileId) -> Option<String> {
        let catches = |part| object.converts(WHOLE, part);
        let visible = object.parts().filter(|&it| object.class(it).is_visible_in(Some(file)));
        let part = self.dice.any(visible.filter(|&it| catches(it)))?;
        let thrower = self.fresh("throw");
        let body = [format!("throw {}();", object.class(WHOLE).name)];
        self.share_function(maker, &format!("void {thrower}()"), &body);

        // First a handler that must not match: for an unrelated, ambiguous or non-public class.
        let classes = &self.hierarchy.classes;
        let decoys = classes
            .iter()
            .positions(|it| it.local_to.is_none())
            .filter(|&class| !object.parts().any(|it| object.class_id(it) == class && catches(it)));
        let decoy = self.dice.any(decoys).map_or_else(String::new, |it| {
            format!("catch ({}&) {{ printf(\"decoy\\n\"); }}\n", classes[it].name)
        });
        let mut body = vec![String::from("auto* p = &caught;")];
        body.extend(self.actions(View { object, part, pointer: "p", file: Some(file) }, ACTIONS));
        let caught = &object.class(part).name;
        Some(format!("try {{ {thrower}(); }}\n{decoy}catch ({caught}& caught) {}", block(&body)))
    }

    /// An object that cannot be deleted through the pointer in view is leaked.
    fn delete(&mut self, view: View) -> Option<String> {
        let parts = view.object.within(view.part);
        let part = self
            .dice
            .any(parts.filter(|&it| it == WHOLE || view.object.class(it).virtual_destructor))?;
        let scope = if self.dice.percent(25) { "::" } else { "" };
        Some(format!("{scope}delete {};", self.mostly_hidden(&view.upcast(part))))
    }
}

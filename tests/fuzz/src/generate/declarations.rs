//! Writes the classes and their members.

use super::actions::View;
use super::code::{Writer, block};
use crate::model::hierarchy::{Access, Base, Class, ClassId, Home, MethodId, Reach, Role};
use crate::model::object::WHOLE;
use crate::model::program::LATER;
use itertools::Itertools;

impl Writer<'_> {
    pub fn classes(&mut self) {
        for (id, class) in self.hierarchy.classes.iter().enumerate() {
            let mut members = Vec::new();
            members.extend(class.field.map(|it| format!("{it} field = {};", 100 + id)));
            members.extend(class.constructor.map(|home| self.structor(id, "", home)));
            for (&method, &home) in &class.virtuals {
                members.push(self.virtual_method(id, method, home));
            }
            // Its two slots come before or after the others.
            if let Some(home) = class.destructor {
                let keyword = if class.virtual_destructor { "virtual " } else { "" };
                let at = self.dice.number(0..=members.len());
                members.insert(at, format!("{keyword}{}", self.structor(id, "~", home)));
            }
            if let Some(later) = self.later_virtual(id) {
                members.insert(self.dice.number(0..=members.len()), later);
            }
            // This tells `delete` from `::delete`. No class may inherit it, as lookup could fail.
            if class.is_final && class.virtual_destructor {
                members.push(OPERATOR_DELETE.into());
            }
            let text = format!("{} {};\n", self.class_head(class), block(&members));
            self.file(class.local_to).classes += &text;
        }
    }

    /// A virtual that only the next version of a resilient library has, and that moves the slots
    /// after it. It is inline, so the key function stays the same.
    fn later_virtual(&mut self, id: ClassId) -> Option<String> {
        let can_grow = matches!(self.hierarchy.role, Role::Resilient(_))
            && self.hierarchy.classes[id].local_to.is_none()
            && self.hierarchy.object(id).is_polymorphic(WHOLE);
        let member = format!("virtual void later{id}() {{ printf(\"wrong slot\\n\"); }}");
        (can_grow && self.dice.percent(70)).then(|| format!("#ifdef {LATER}\n{member}\n#endif"))
    }

    fn class_head(&self, class: &Class) -> String {
        let is_exported = self.hierarchy.reach == Reach::Exported && class.local_to.is_none();
        let api = if is_exported { "API " } else { "" };
        let finality = if class.is_final { " final" } else { "" };
        let colon = if class.bases.is_empty() { "" } else { " : " };
        let bases = class.bases.iter().map(|it| self.base_specifier(it)).join(", ");
        format!("struct {api}{}{finality}{colon}{bases}", class.name)
    }

    fn base_specifier(&self, base: &Base) -> String {
        let access = match base.access {
            Access::Public => "",
            Access::Protected => "protected ",
            Access::Private => "private ",
        };
        let keyword = if base.is_virtual { "virtual " } else { "" };
        format!("{access}{keyword}{}", self.hierarchy.classes[base.class].name)
    }

    /// Defines a constructor or a destructor, and returns its declaration. While it runs, its own
    /// class counts as the complete object.
    fn structor(&mut self, id: ClassId, tilde: &str, home: Home) -> String {
        let object = self.hierarchy.object(id);
        let class = object.class(WHOLE);
        let (name, file) = (&class.name, class.file_of(home));
        let view = View { object: &object, part: WHOLE, pointer: "this", file };
        let mut body = vec![format!("printf(\"{tilde}{name} {id}\\n\");")];
        body.extend(self.actions(view, 0..=2));
        self.define(file, &format!("{name}::{tilde}{name}()"), &body);
        format!("{}{tilde}{name}();", inline_keyword(home))
    }

    /// Defines a virtual unless it is pure, and returns its declaration.
    fn virtual_method(&mut self, class_id: ClassId, id: MethodId, home: Option<Home>) -> String {
        let methods = &self.hierarchy.methods;
        let (class, method) = (&self.hierarchy.classes[class_id], &methods[id]);
        let result = method.return_type(&class.name);
        let declarator = format!("m{id}({})", method.parameter_list());
        let Some(home) = home else { return format!("virtual {result} {declarator} = 0;") };

        let field = if class.field.is_some() { "(int)field" } else { "0" };
        let mut body = vec![method.trace(&format!("{}::m{id} {class_id}", class.name), field)];
        // Some slots are live only through another virtual. Calling only earlier methods rules out
        // recursion, and one that is never pure can be called during construction too.
        let callees = class.virtuals.keys().filter(|&&it| it < id && !methods[it].may_be_pure);
        if let Some(&callee) = self.dice.any(callees).filter(|_| self.dice.percent(30)) {
            body.push(self.call("this", callee));
        }
        body.extend(method.return_statement(10 * class_id + id));
        self.define(class.file_of(home), &format!("{result} {}::{declarator}", class.name), &body);
        format!("virtual {}{result} {declarator};", inline_keyword(home))
    }
}

fn inline_keyword(home: Home) -> &'static str {
    if home == Home::Inline { "inline " } else { "" }
}

const OPERATOR_DELETE: &str =
    r#"void operator delete(void* p) { printf("operator delete\n"); ::operator delete(p); }"#;

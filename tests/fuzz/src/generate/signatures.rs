//! The C++ for both ends of a call. Every argument and every result reaches the output, so a
//! thunk that loses one is seen.

use super::Dice;
use crate::model::hierarchy::{Method, Parameters, Returns};

impl Method {
    /// As the class named `class` declares it.
    pub fn return_type(&self, class: &str) -> String {
        match self.returns {
            Returns::Void => "void".into(),
            Returns::Int => "int".into(),
            Returns::Double => "double".into(),
            Returns::Struct => "Big".into(),
            Returns::Covariant => format!("{class}*"),
        }
    }

    pub fn parameter_list(&self) -> &'static str {
        match self.parameters {
            Parameters::One => "int a",
            Parameters::Floating => "int a, float b, double c",
            Parameters::Many => "int a, long b, int c, int d, int e, int f, int g, char h, Big i",
            Parameters::Variadic => "int a, ...",
        }
    }

    pub fn arguments(&self, dice: &mut Dice) -> String {
        let rest = match self.parameters {
            Parameters::One => "",
            Parameters::Floating => ", 1.5f, 2.25",
            Parameters::Many => ", 2, 3, 4, 5, 6, 7, 8, Big{9, {}, 10}",
            Parameters::Variadic => ", 2.5, 3",
        };
        format!("{}{rest}", dice.number(0..=4))
    }

    /// Statements that print a label, a field of `this`, and the arguments.
    pub fn trace(&self, label: &str, field: &str) -> String {
        let (formats, values) = match self.parameters {
            Parameters::One => ("", ""),
            Parameters::Floating => (" %g %g", ", b, c"),
            Parameters::Many => (" %ld %d %d %d %d %d %d %ld", ", b, c, d, e, f, g, h, i.last"),
            Parameters::Variadic => (" %g %d", ", b, c"),
        };
        let fetch = if self.parameters == Parameters::Variadic { FETCH_VARIADIC } else { "" };
        format!("{fetch}printf(\"{label} %d %d{formats}\\n\", {field}, a{values});")
    }

    /// The last statement of a definition. A null result takes a covariant thunk's other branch.
    pub fn return_statement(&self, value: usize) -> Option<String> {
        match self.returns {
            Returns::Void => None,
            Returns::Int => Some(format!("return a + {value};")),
            Returns::Double => Some(format!("return a + {value}.5;")),
            Returns::Struct => Some(format!("return Big{{a, {{}}, {value}}};")),
            Returns::Covariant => Some("return a ? this : nullptr;".into()),
        }
    }

    /// A statement that makes a call on `receiver`, and prints its result.
    pub fn show_result(&self, receiver: &str, call: &str) -> String {
        match self.returns {
            Returns::Void => format!("{call};"),
            Returns::Int => format!("printf(\"= %d\\n\", {call});"),
            Returns::Double => format!("printf(\"= %g\\n\", {call});"),
            Returns::Struct => format!("printf(\"= %ld\\n\", {call}.last);"),
            Returns::Covariant => format!("show_offset(\"=\", {receiver}, {call});"),
        }
    }
}

const FETCH_VARIADIC: &str = "\
__builtin_va_list list;
__builtin_va_start(list, a);
double b = __builtin_va_arg(list, double);
int c = __builtin_va_arg(list, int);
__builtin_va_end(list);
";

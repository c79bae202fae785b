//! The checks can fail: with any one step of marking or any one fact left out, the program is right.

use relvt_abi::verdict::Reason;
use relvt_tests::Sandbox;

/// Each class is used in one way only, so that nothing else keeps what that way needs.
const PROGRAM: &str = r#"
#include <stdio.h>
#include <typeinfo>
template <class T> T *hide(T *it) { asm volatile("" : "+r"(it) : : "memory"); return it; }
#define HIERARCHY(Name) \
  struct Name { virtual int unused() { return 0; } virtual int get() { return 1; } }; \
  struct Other##Name { virtual void anchor() {} }; \
  struct Sub##Name : Other##Name, Name { int get() override { return 2; } }; \
  Name *make##Name(int which) { return hide(which ? new Sub##Name : new Name); }
HIERARCHY(Called) HIERARCHY(Typed) HIERARCHY(Topped) HIERARCHY(Pointed) HIERARCHY(Cast) HIERARCHY(Raw)

int call(Called *it) { return it->get(); }
const char *name(Typed *it) { return typeid(*it).name(); }
long top(Topped *it) { return (char *)it - (char *)dynamic_cast<void *>(it); }
int (Pointed::*volatile member)() = &Pointed::get;
int byMember(Pointed *it) { return (it->*member)(); }
int byHand(Raw *it) { return (*(int (***)(Raw *))it)[1](it); }

int main() {
  for (int which = 0; which < 2; ++which)
    printf("%d %s %ld %d %d %d\n", call(makeCalled(which)), name(makeTyped(which)), top(makeTopped(which)),
           byMember(makePointed(which)), !!dynamic_cast<SubCast *>(makeCast(which)), byHand(makeRaw(which)));
}
"#;

const OUTPUT: &str = "1 5Typed 0 1 0 1\n2 8SubTyped 8 2 1 2\n";

/// Returns why `Called` is kept, and where.
fn build_without(omitted: &str, flags: &str) -> Option<(Reason, String)> {
    let sandbox = Sandbox::with(&[("main.cpp", PROGRAM)]);
    sandbox.warns(&format!(
        "RELVT_DEBUG_OMIT={omitted} relvt c++ {flags} main.cpp -Wl,--relvt-report=report.json"
    ));
    assert_eq!(sandbox.ok("./a.out"), OUTPUT, "without {omitted}, at {flags}");
    let report = sandbox.report("report.json");
    // Without its label or its facts, a table is not in the report at all.
    let Some(called) = report.hierarchies.into_iter().find(|it| it.name.ends_with("Called")) else {
        assert!(sandbox.ok("relvt verify a.out").contains("no converted vtables"));
        return Some((Reason::Unsupported, "main.cpp".to_owned()));
    };
    Some((called.reason?, called.witness?.file?))
}

#[test]
fn a_read_that_is_not_marked_keeps_its_classes_and_says_where() {
    for flags in ["-O2", "-O0", "-O2 -fno-strict-aliasing -flto=thin"] {
        assert_eq!(build_without("nothing", flags), None);
        for (kind, line) in [("call", 12), ("type_id", 13), ("top", 14), ("member", 16)] {
            let found = build_without(&format!("mark:{kind}"), flags);
            assert_eq!(found, Some((Reason::UnknownRead, format!("main.cpp:{line}"))));
        }
    }
}

#[test]
fn a_cast_or_a_table_that_is_not_marked_keeps_everything() {
    for kind in ["mark:cast", "mark:table"] {
        assert_eq!(build_without(kind, "-O2"), Some((Reason::Unsupported, "main.cpp".to_owned())));
    }
}

#[test]
fn a_fact_that_is_found_twice_can_be_missed_once() {
    for fact in ["reads", "member_pointers", "member_pointers_by_type"] {
        assert_eq!(build_without(&format!("fact:{fact}"), "-O2"), None);
    }
}

#[test]
fn any_other_missing_fact_keeps_everything() {
    let facts = "readers member_casts raw_accesses crossings classes spare name identifiers \
                 argument_identifiers file in_header visibility runtime lto_public dynamic bases \
                 virtual_bases methods public offset class kind slot";
    for fact in facts.split_whitespace() {
        let found = build_without(&format!("fact:{fact}"), "-O1");
        assert_eq!(found, Some((Reason::Unsupported, "main.cpp".to_owned())), "{fact}");
    }
}
